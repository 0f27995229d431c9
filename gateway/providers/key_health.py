"""This module remembers which keys of a `key_pool` rest after a rate limit, and which are set aside."""

import re
import time
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from enum import Enum
from http import HTTPStatus
from typing import Literal, NamedTuple

from adapters.errors import MAX_ACCOUNT_MESSAGE_CHARACTERS, ErrorCode, GatewayError
from gateway.providers.gate import Refused
from gateway.providers.provider import Provider

MAX_REST_SECONDS = 24 * 3600
MAX_REST_DOUBLINGS = 3
MAX_TRACKED_KEYS = 4096
MAX_TRACKED_MODELS_PER_KEY = 64
_ALL_MODELS = ""
_ABOUT_MONEY = re.compile(r"credit|balance|billing|quota|funds|payment|budget|spend|usage limit|余额", re.IGNORECASE)
_ABOUT_A_MODEL = re.compile(r"\bmodel\b", re.IGNORECASE)

KeyState = Literal["ready", "resting", "set aside", "not set", "unused"]


class KeyFault(Enum):
    """A fault says what a provider's error means for the key that was sent. Its value is shown to the user."""

    RATE_LIMITED = "The key is rate limited."
    REFUSED = "The key was refused."
    OUT_OF_CREDIT = "The key is out of credit."
    NO_ACCESS_TO_MODEL = "The key may not use the model."
    FORBIDDEN = "The request was forbidden with this key."
    """A bare 403 may be about the key, or about the prompt, as when a provider's moderation refuses it."""


class KeyReport(NamedTuple):
    """This tuple describes one key of a pool, by the name of its variable."""

    variable: str
    state: KeyState
    reason: str | None = None
    seconds_left: float | None = None
    models: tuple[str, ...] = ()
    """If the state holds for some models only, this names them."""


class _Pause(NamedTuple):
    fault: KeyFault
    ends_at: float
    repeats: int
    """This counts the pauses that came directly before this one, with no success between them."""


@dataclass(slots=True)
class KeyStanding:
    """This class sorts the keys that could serve one model by what is known of them. Each key is given by its slot."""

    ready: list[int] = field(default_factory=list)
    resting_for_other_models: list[int] = field(default_factory=list)
    """Most providers count limits by model, but some by key, so these keys come after the ready ones."""
    rest_seconds: list[float] = field(default_factory=list)
    """This holds the time that each resting key has left."""
    set_aside_until: dict[int, float] = field(default_factory=dict)

    @property
    def has_usable_key(self) -> bool:
        return bool(self.ready or self.resting_for_other_models)


def find_key_fault(error: GatewayError) -> KeyFault | None:
    """Return what the error says about the key, or None if another key at the same address would fare no better."""
    if error.code is ErrorCode.RATE_LIMITED:
        # Groq answers 413 to a request that is over the limit by itself, and goes on serving smaller ones.
        return None if error.provider_status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE else KeyFault.RATE_LIMITED
    if error.code is not ErrorCode.PERMISSION_DENIED or isinstance(error, Refused):
        return None
    opening = error.message[:MAX_ACCOUNT_MESSAGE_CHARACTERS]
    is_status_of_quota = error.provider_status in (HTTPStatus.PAYMENT_REQUIRED, HTTPStatus.TOO_MANY_REQUESTS)
    if is_status_of_quota or _ABOUT_MONEY.search(opening):
        return KeyFault.OUT_OF_CREDIT
    if error.status == HTTPStatus.UNAUTHORIZED:
        return KeyFault.REFUSED
    if _ABOUT_A_MODEL.search(opening):
        return KeyFault.NO_ACCESS_TO_MODEL
    return KeyFault.FORBIDDEN


class KeyHealth:
    """This class tracks each pooled key by its address and its value, so a variable with a new key starts afresh."""

    def __init__(self) -> None:
        self._pauses: dict[str, dict[str, _Pause]] = {}
        """This holds the latest pauses, by the key's identity and then by the model or `_ALL_MODELS`."""

    def record_fault(
        self, provider: Provider, slot: int, model: str, fault: KeyFault, retry_after: float | None = None
    ) -> None:
        """Let the key rest after a rate limit, and set it aside after any other fault."""
        is_for_one_model = fault in (KeyFault.RATE_LIMITED, KeyFault.NO_ACCESS_TO_MODEL)
        scope = model if is_for_one_model else _ALL_MODELS
        pauses = self._track(provider.pool_keys[slot].identity, scope)
        now = time.monotonic()
        earlier = pauses.get(scope, _Pause(fault, now, -1))
        # Calls that fail together met one limit, and must not double the rest once for each.
        repeats = earlier.repeats + 1 if earlier.ends_at <= now else earlier.repeats
        if fault is not KeyFault.RATE_LIMITED:
            seconds = provider.row.set_aside_seconds
        elif retry_after is None:
            seconds = provider.row.cooldown_seconds * 2 ** min(repeats, MAX_REST_DOUBLINGS)
        else:
            seconds = min(retry_after, MAX_REST_SECONDS)
        ends_at = now + seconds
        if earlier.fault is fault:
            ends_at = max(ends_at, earlier.ends_at)
        pauses[scope] = _Pause(fault, ends_at, repeats)

    def record_success(self, provider: Provider, slot: int, model: str, sent_at: float) -> None:
        """Forget the key's faults, since it has answered a call that was sent at the monotonic time `sent_at`."""
        pauses = self._pauses.get(provider.pool_keys[slot].identity)
        if not pauses:
            return
        for scope in (model, _ALL_MODELS):
            pause = pauses.get(scope)
            if pause is None:
                continue
            # A call that was under way when the key met its limit says nothing about that limit.
            is_still_resting = pause.fault is KeyFault.RATE_LIMITED and pause.ends_at > sent_at
            if not is_still_resting:
                del pauses[scope]

    def standing(self, provider: Provider, slots: Iterable[int], model: str) -> KeyStanding:
        """Sort the keys in `slots` by whether they can serve the model now."""
        standing = KeyStanding()
        now = time.monotonic()
        for slot in slots:
            pauses = self._current_pauses(provider, slot, now)
            pause = pauses.get(_ALL_MODELS) or pauses.get(model)
            if pause and pause.fault is KeyFault.RATE_LIMITED:
                standing.rest_seconds.append(pause.ends_at - now)
            elif pause:
                standing.set_aside_until[slot] = pause.ends_at
            elif pauses and any(other.fault is KeyFault.RATE_LIMITED for other in pauses.values()):
                standing.resting_for_other_models.append(slot)
            else:
                standing.ready.append(slot)
        return standing

    def report(self, provider: Provider, set_variables: Container[str]) -> list[KeyReport]:
        """Describe each variable of the provider's `key_pool`. A key with several addresses shows any pause."""
        now = time.monotonic()
        reports = {}
        for variable in provider.row.key_pool:
            reports[variable] = KeyReport(variable, "unused" if variable in set_variables else "not set")
        for slot, key in provider.pool_keys.items():
            if reports[key.variable].seconds_left is None:
                reports[key.variable] = _describe(key.variable, self._current_pauses(provider, slot, now), now)
        return list(reports.values())

    def _current_pauses(self, provider: Provider, slot: int, now: float) -> dict[str, _Pause]:
        key = provider.pool_keys.get(slot)
        pauses = self._pauses.get(key.identity) if key else None
        if not pauses:
            return {}
        return {scope: pause for scope, pause in pauses.items() if pause.ends_at > now}

    def _track(self, identity: str, scope: str) -> dict[str, _Pause]:
        """Return the key's pauses, with room for one of `scope`. A full table drops its oldest entry."""
        if identity not in self._pauses and len(self._pauses) >= MAX_TRACKED_KEYS:
            del self._pauses[next(iter(self._pauses))]
        pauses = self._pauses.setdefault(identity, {})
        if scope not in pauses and len(pauses) >= MAX_TRACKED_MODELS_PER_KEY:
            del pauses[min(pauses, key=lambda other: pauses[other].ends_at)]
        return pauses


def _describe(variable: str, pauses: dict[str, _Pause], now: float) -> KeyReport:
    if not pauses:
        return KeyReport(variable, "ready")
    pause = pauses.get(_ALL_MODELS) or max(pauses.values(), key=lambda pause: pause.ends_at)
    models = tuple(scope for scope, other in pauses.items() if scope and other.fault is pause.fault)
    state: KeyState = "resting" if pause.fault is KeyFault.RATE_LIMITED else "set aside"
    return KeyReport(variable, state, pause.fault.value, round(pause.ends_at - now, 1), models)
