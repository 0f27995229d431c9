"""The log on standard error."""

import logging

from gateway.redaction import Redactor


class _RedactingFormatter(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


def configure_logging(redact: Redactor, level: int = logging.INFO) -> None:
    """Show our own records from `level` up, and libraries' warnings. Tracebacks are redacted too."""
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter(redact))
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    for package in ("gateway", "agent", "adapters"):
        logging.getLogger(package).setLevel(level)
