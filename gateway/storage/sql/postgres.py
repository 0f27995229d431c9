"""This module connects to PostgreSQL, and translates its errors. Everything in it blocks."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from adapters.errors import ErrorCode, GatewayError, invalid_input

if TYPE_CHECKING:
    import psycopg

NAME = "at HOBGATE_DATABASE_URL"
"""Messages call the database by this name, since its URL can hold a password."""
_MAX_TURN_WAIT_SECONDS = 60
# A node that is paused in a transaction must not hold the others up.
_SET_TIMEOUTS = "SET idle_in_transaction_session_timeout = '10s'; SET statement_timeout = '50s'"
# The lock is shared, so that a process does not wait for a connection of its own that PostgreSQL has yet to drop.
_KEEP_LOCK = "SELECT pg_advisory_lock_shared(hashtextextended('hobgate ' || %s, 0))"
_TRY_LOCK = "SELECT pg_try_advisory_xact_lock(hashtextextended('hobgate ' || %s, 0))"


def require_driver() -> None:
    """Import psycopg, which only a cluster needs, and which cannot load on every platform."""
    try:
        import psycopg  # noqa: F401
    except ImportError as error:
        message = (
            "HOBGATE_DATABASE_URL needs the PostgreSQL driver psycopg, which cannot be loaded. "
            "Install `psycopg[binary]`. On Windows Arm64, where that has no wheel, put PostgreSQL's libpq on PATH. "
            "Without HOBGATE_DATABASE_URL, Hobgate keeps its data in SQLite."
        )
        raise GatewayError(ErrorCode.INTERNAL_ERROR, message) from error


def connect(url: str, *, autocommit: bool = False) -> "psycopg.Connection[Any]":
    """Open a connection on which every wait has a time limit."""
    import psycopg

    connection = psycopg.connect(url, connect_timeout=5, tcp_user_timeout=20_000, keepalives_idle=10, autocommit=True)
    connection.execute(_SET_TIMEOUTS)
    connection.autocommit = autocommit
    return connection


def to_gateway_error(error: BaseException) -> GatewayError:
    """Translate an error of psycopg. The result is retryable if the failure may pass, as when the server restarts."""
    import psycopg

    cause = str(error).partition("\n")[0].rstrip(".")
    if isinstance(error, psycopg.DataError):
        return invalid_input(f"The database cannot take a value of this request: {cause}.")
    is_transient = isinstance(error, psycopg.OperationalError | psycopg.errors.IdleInTransactionSessionTimeout)
    code = ErrorCode.NETWORK_ERROR if is_transient else ErrorCode.INTERNAL_ERROR
    return GatewayError(code, f"The database {NAME} cannot be used: {cause}.")


@contextmanager
def take_turn(lock: "threading.RLock") -> Iterator[None]:
    """Hold the lock by which threads share a connection, or raise if another thread keeps it for too long."""
    if not lock.acquire(timeout=_MAX_TURN_WAIT_SECONDS):
        raise GatewayError(ErrorCode.TIMEOUT, f"The database {NAME} is too slow.")
    try:
        yield
    finally:
        lock.release()


class PostgresSession:
    """This class keeps one connection open, without SQLAlchemy, and holds advisory locks on it."""

    def __init__(self, url: str) -> None:
        require_driver()
        self._url = url
        self._turn = threading.RLock()
        self._connection: psycopg.Connection[Any] | None = None
        self._kept_locks: set[str] = set()

    @contextmanager
    def use(self) -> Iterator["psycopg.Connection[Any]"]:
        """Lend the connection, which commits each statement at once, and translate its errors."""
        import psycopg

        with take_turn(self._turn):
            try:
                yield self._get_connection()
            except psycopg.Error as error:
                raise to_gateway_error(error) from None

    def keep_lock(self, name: str) -> None:
        """Hold an advisory lock until this process ends, taking it again on each new connection."""
        if name in self._kept_locks:
            return
        with self.use() as connection:
            connection.execute(_KEEP_LOCK, [name])
            self._kept_locks.add(name)

    def is_locked(self, name: str) -> bool:
        """Return whether another connection keeps this lock."""
        with self.use() as connection:
            ((is_free,),) = connection.execute(_TRY_LOCK, [name])
        return not is_free

    def _get_connection(self) -> "psycopg.Connection[Any]":
        """Return the open connection, or a new one if it no longer answers, as after a restart of PostgreSQL."""
        import psycopg

        if self._connection:
            with suppress(psycopg.Error):
                self._connection.execute("")
                return self._connection
        connection = connect(self._url, autocommit=True)
        for name in self._kept_locks:
            connection.execute(_KEEP_LOCK, [name])
        self._connection = connection
        return connection
