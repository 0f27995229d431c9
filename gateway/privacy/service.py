"""This module is the entrance to the package. It imports the detectors on first use, since most servers need none."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from traceback import format_tb
from typing import TYPE_CHECKING

from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from gateway.config.privacy import PrivacySettings, parse_kinds
from gateway.privacy.placeholders import Placeholders
from gateway.privacy.threads import Checkpoint, run_in_thread

if TYPE_CHECKING:
    from gateway.privacy.hider import HiddenRequest, Hider, Preview
    from gateway.privacy.scanner import Scanner

log = logging.getLogger(__name__)


class ScanFailed(GatewayError):
    """A request's texts could not all be scanned, so it must go to no remote target."""


class Privacy:
    """This class hides values as one set of settings asks."""

    def __init__(
        self,
        settings: PrivacySettings,
        placeholders: Placeholders,
        held_keys: Collection[str],
        find_names: Callable[[Sequence[str]], Awaitable[list[list[tuple[int, int]]]]],
    ) -> None:
        self.settings = settings
        self.is_on = settings.is_on
        self._placeholders = placeholders
        self._held_keys = held_keys
        self._find_names = find_names
        self._scanner: Scanner | None = None
        self._loading = asyncio.Lock()

    async def hide(self, request: Request, owner: str) -> "HiddenRequest":
        """Return the request with placeholders for the kinds that the settings or its client ask for."""
        kinds = parse_kinds([*self.settings.kinds, *request.options.hide])
        with _reporting_failure():
            hider = await self._create_hider(kinds, owner)
            return await hider.hide_request(request)

    async def preview(self, text: str, kinds: tuple[str, ...], owner: str) -> "Preview":
        """Return a text as it would be sent if these kinds were hidden."""
        with _reporting_failure():
            hider = await self._create_hider(kinds, owner)
            return await hider.preview(text)

    async def _create_hider(self, kinds: tuple[str, ...], owner: str) -> "Hider":
        if self._scanner is None:
            async with self._loading:
                self._scanner = self._scanner or await run_in_thread(self._load_scanner)
        from gateway.privacy.hider import Hider

        return Hider(self._scanner, self._placeholders, kinds, owner)

    def _load_scanner(self, checkpoint: Checkpoint) -> "Scanner":
        import gateway.privacy.hider  # noqa: F401 (This thread makes the import, so that the event loop need not.)
        from gateway.privacy.scanner import Scanner

        # With the placeholders' key, a provider could try every phone number until one gave a placeholder.
        held_keys = [*self._held_keys, self._placeholders.key]
        return Scanner(self.settings, held_keys, self._find_names, checkpoint)


@contextmanager
def _reporting_failure() -> Iterator[None]:
    """Turn any failure into `ScanFailed`. An unexpected error's own text may quote a value, so it is not logged."""
    try:
        yield
    except GatewayError as error:
        raise ScanFailed(error.code, error.message, status=error.status, param=error.param) from None
    except RecursionError:
        message = "The request is nested too deeply to be scanned for values to hide, so nothing was sent."
        raise ScanFailed(ErrorCode.INVALID_INPUT, message) from None
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) else type(error).__name__
        log.error("A scan for values to hide failed (%s) at:\n%s", cause, "".join(format_tb(error.__traceback__)))
        message = f"The scan for values to hide failed ({cause}), so nothing was sent. The server's log says where."
        raise ScanFailed(ErrorCode.INTERNAL_ERROR, message) from None
