"""This module defines the settings that keep secrets and personal data from remote models."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from adapters.variables import split_list
from gateway.config.files import ConfigError
from gateway.config.suggest import did_you_mean
from gateway.config.tables import Table
from gateway.config.variables import Variables

PATTERN_KINDS = ("secrets", "email", "phone", "card", "iban", "ssn", "ip")
"""These kinds of value are known by their form. A person's name, the only other kind, takes a local model."""
NAME_KIND = "name"
NO_KINDS = "none"
"""This word switches hiding off where an empty list cannot be written, as in a flag or a variable."""
MAX_LISTED_TEXTS = 10_000
MAX_QUOTED_CHARACTERS = 40

_ListedTexts = Annotated[
    tuple[Annotated[str, Meta(pattern=r"\w", max_length=1000)], ...], Meta(max_length=MAX_LISTED_TEXTS)
]


class PrivacySettings(Struct, frozen=True):
    """This struct holds the keys of `[privacy]`."""

    hide: tuple[str, ...] | None = None
    """These kinds of value are kept from remote models.

    None means that nothing sets the kinds, which lets `hobgate launch` tell that from an empty list.
    """
    terms: _ListedTexts = ()
    """These phrases are always hidden."""
    allow: _ListedTexts = ()
    """These texts are never hidden."""
    action: Literal["replace", "block", "local"] = "replace"
    """A request with such a value gets placeholders, is refused, or stays local."""

    @property
    def kinds(self) -> tuple[str, ...]:
        return self.hide or ()

    @property
    def is_on(self) -> bool:
        return bool(self.hide or self.terms)

    def with_secrets(self) -> "PrivacySettings":
        """Return settings that hide secrets too, unless these say in so many words to hide no kind."""
        if self.hide == ():
            return self
        return replace(self, hide=parse_kinds(["secrets", *self.kinds]))


def read_privacy_settings(table: Table, variables: Variables, flag: str | None) -> PrivacySettings:
    """Read `[privacy]`, whose `hide` gives way to HOBGATE_HIDE and that to `--hide`. Raise `ConfigError` if wrong."""
    fields = table.fields(PrivacySettings)
    if "hide" in fields:
        fields["hide"] = _parse_setting(fields["hide"], partial(table.error, "hide"))
    if "HOBGATE_HIDE" in variables:
        fields["hide"] = _parse_setting(split_list(variables["HOBGATE_HIDE"]), partial(variables.error, "HOBGATE_HIDE"))
    if flag is not None:
        fields["hide"] = _parse_setting(split_list(flag), lambda problem: ConfigError(f"--hide: {problem}"))
    return PrivacySettings(**fields)


def _parse_setting(words: Iterable[str], to_error: Callable[[str], ConfigError]) -> tuple[str, ...]:
    try:
        return parse_kinds(words)
    except ValueError as error:
        raise to_error(str(error)) from None


def parse_kinds(words: Iterable[str]) -> tuple[str, ...]:
    """Return the kinds that the words name, in their usual order, or raise `ValueError` for an unknown word."""
    known_kinds = (*PATTERN_KINDS, NAME_KIND)
    names = {word.strip().lower() for word in words}
    if names == {NO_KINDS}:
        return ()
    unknown_names = names.difference(known_kinds)
    if unknown_names:
        name = min(unknown_names)[:MAX_QUOTED_CHARACTERS]
        choices = f"The kinds are {', '.join(known_kinds)}, or {NO_KINDS} alone."
        raise ValueError(f"'{name}' is no kind of value to hide.{did_you_mean(name, known_kinds)} {choices}")
    return tuple(kind for kind in known_kinds if kind in names)
