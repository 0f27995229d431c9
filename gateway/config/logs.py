"""This module writes the log to standard error, as text or as lines of JSON, with keys redacted."""

import datetime
import json
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from gateway.config.redaction import Redactor

MAX_HELD_RECORDS = 20


class LogContext(NamedTuple):
    """This names the request or job that the current task works for, so that its log lines can be found."""

    id: str = ""
    traceparent: str | None = None
    tag: str | None = None
    """This is the header `x-hobgate-tag`, unchecked. Usage is also summed under it."""


NO_LOG_CONTEXT = LogContext()
log_context = ContextVar("log_context", default=NO_LOG_CONTEXT)


class _TextFormatter(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


class _JsonFormatter(_TextFormatter):
    def format(self, record: logging.LogRecord) -> str:
        created_at = datetime.datetime.fromtimestamp(record.created, datetime.UTC)
        request_id = getattr(record, "request_id", None) or log_context.get().id
        extra_fields = getattr(record, "fields", {})
        line = extra_fields | {
            "time": created_at.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": self._redact(record.getMessage()),
            "request_id": request_id or None,
        }
        if record.exc_info:
            line["traceback"] = self._redact(self.formatException(record.exc_info))
        return json.dumps(line)


def configure_logging(redact: Redactor, level: int = logging.INFO, *, as_json: bool = False) -> None:
    """Log Hobgate's own records from `level` up, and libraries' from warnings up. Tracebacks are redacted too."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(redact) if as_json else _TextFormatter(redact))
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    for package in ("gateway", "agent", "adapters"):
        logging.getLogger(package).setLevel(level)


class _HoldingHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.records = deque[logging.LogRecord](maxlen=MAX_HELD_RECORDS)

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append(record)


@contextmanager
def holding_log() -> Iterator[None]:
    """Write no log during the block, and write its last records afterwards."""
    root = logging.getLogger()
    handlers = root.handlers
    holder = _HoldingHandler()
    root.handlers = [holder]
    try:
        yield
    finally:
        root.handlers = handlers
        for record in holder.records:
            root.handle(record)
