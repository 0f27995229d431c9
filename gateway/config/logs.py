"""The log on standard error."""

import datetime
import json
import logging
from contextvars import ContextVar
from typing import NamedTuple

from gateway.config.redaction import Redactor


class LogContext(NamedTuple):
    """The request or job that the work in hand is for."""

    id: str = ""
    traceparent: str | None = None


NO_LOG_CONTEXT = LogContext()
log_context = ContextVar("origin", default=NO_LOG_CONTEXT)


class _Text(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


class _JsonLines(_Text):
    def format(self, record: logging.LogRecord) -> str:
        line = getattr(record, "fields", {}) | {
            "time": datetime.datetime.fromtimestamp(record.created, datetime.UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": self._redact(record.getMessage()),
            "request_id": getattr(record, "request_id", None) or log_context.get().id or None,
        }
        if record.exc_info:
            line["traceback"] = self._redact(self.formatException(record.exc_info))
        return json.dumps(line)


def configure_logging(redact: Redactor, level: int = logging.INFO, *, as_json: bool = False) -> None:
    """Show our own records from `level` up, and libraries' warnings. Tracebacks are redacted too."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines(redact) if as_json else _Text(redact))
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    for package in ("gateway", "agent", "adapters"):
        logging.getLogger(package).setLevel(level)
