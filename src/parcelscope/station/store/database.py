"""Transactions. One writer runs at a time, across threads and processes, so its checks still hold at its commit."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from parcelscope.station.errors import StationError

MIGRATIONS = Path(__file__).with_name("migrations")
WRITE_LOCK = 0x70617263656C  # any number that all processes agree on
PATIENCE_S = 30  # for another writer, and for a peer that has gone silent
QUICK_CHECK_PAGES = 5000  # an SQLite file of up to about 20 MB is checked whole at each request for its health

_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, "XX001", "XX002")  # the last two are PostgreSQL's
_READ_ONLY_CODE = "25006"


class DamagedDatabaseError(OSError):
    """The database's own files are corrupt."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"The database is damaged, and should be restored from a backup: {cause}")


class ReadOnlyDatabaseError(OSError):
    def __init__(self) -> None:
        super().__init__("The database is read-only, as a standby is after a failover.")


def now() -> datetime:
    return datetime.now(UTC)


def next_number(db: sa.Connection, table: sa.Table) -> int:
    """The next free number of a table. Call it only inside `Database.write`, so that no other writer takes it too."""
    return int(db.scalar(sa.select(sa.func.max(table.c.number))) or 0) + 1


class Database:
    """The station's database, on SQLite or PostgreSQL. Opening it brings its schema up to date."""

    def __init__(self, url: sa.URL) -> None:
        self._sqlite = url.get_backend_name() == "sqlite"
        self._turn = threading.Lock()  # threads wait here, which is quicker than SQLite's own retries
        self._damage: str | None = None  # set when damage is first found, and kept
        # Parameters are hidden, because an error's text is logged, and would quote a camera's password or a secret.
        if self._sqlite:
            Path(url.database or "").touch(mode=0o600)  # it holds the webhooks' secrets
            settings = {"timeout": PATIENCE_S, "isolation_level": None}
            self.engine = sa.create_engine(url, connect_args=settings, max_overflow=-1, hide_parameters=True)
            sa.event.listen(self.engine, "connect", _make_durable)
        else:
            url = url.set(drivername="postgresql+psycopg")
            # At a stricter isolation level, a writer would see the data as it was before it got the lock.
            self.engine = sa.create_engine(
                url,
                connect_args=_POSTGRESQL,
                isolation_level="READ COMMITTED",
                pool_pre_ping=True,
                hide_parameters=True,
            )
        sa.event.listen(self.engine, "handle_error", self._name_failure)
        try:
            self._migrate()
        except OSError:
            self.close()
            raise
        except (sa.exc.DBAPIError, CommandError) as error:
            self.close()
            cause = getattr(error, "orig", None) or f"it was written by a newer parcelscope; upgrade this one. {error}"
            raise StationError(f"The database {url.set(query={})} cannot be opened: {cause}") from error

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent snapshot, which blocks no writer."""
        with self.engine.begin() as db:
            db.exec_driver_sql("BEGIN" if self._sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield db

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """All or nothing, and on disk when the block ends."""
        with self._turn, self.engine.begin() as db:
            db.exec_driver_sql("BEGIN IMMEDIATE" if self._sqlite else _taking_turn())
            yield db

    def check_health(self) -> None:
        """A quick test. Raises `OSError` if the database is damaged or read-only."""
        if self._damage:
            raise DamagedDatabaseError(self._damage)
        with self.read() as db:
            if not self._sqlite:
                if db.exec_driver_sql("SHOW transaction_read_only").scalar() == "on":
                    db.invalidate()  # a new connection may reach the server that has taken over
                    raise ReadOnlyDatabaseError
                return
            is_small = db.exec_driver_sql("PRAGMA page_count").scalar_one() <= QUICK_CHECK_PAGES
        if is_small:
            self.check_integrity(quick=True)

    def check_integrity(self, quick: bool = False) -> None:
        """Read every page of an SQLite file. Unless `quick`, also compare each index with its table.

        Raises `DamagedDatabaseError`. PostgreSQL has no such check built in, and reports damage when it meets it.
        """
        if not self._sqlite:
            return
        with self.read() as db:
            db.exec_driver_sql("PRAGMA shrink_memory")  # read from the file, and not from this connection's cache
            result = db.exec_driver_sql("PRAGMA quick_check(1)" if quick else "PRAGMA integrity_check(1)").scalar_one()
        if result != "ok":
            self._damage = " ".join(result.split())
            raise DamagedDatabaseError(self._damage)

    def _name_failure(self, context: sa.engine.ExceptionContext) -> None:
        error = context.original_exception
        code = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGE_CODES:
            self._damage = str(error)
            raise DamagedDatabaseError(error)
        if code == _READ_ONLY_CODE:
            context.is_disconnect = True
            raise ReadOnlyDatabaseError

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        with self.write() as db:
            config = Config(attributes={"connection": db})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")


def _taking_turn() -> str:
    """The SQL that takes the write lock. A station that freezes with the lock is cut off, to free the others."""
    idle = f"set_config('idle_in_transaction_session_timeout', '{PATIENCE_S}s', true)"
    return f"SELECT {idle}, pg_advisory_xact_lock({WRITE_LOCK})"


def _make_durable(connection: sqlite3.Connection, _: object) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while True:  # SQLite does not wait for its lock here, and two stations may be opening one new file
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
    for pragma in ("synchronous = FULL", "fullfsync = ON", "foreign_keys = ON", "journal_size_limit = 64000000"):
        connection.execute(f"PRAGMA {pragma}")


# Without the last three, a query to a server whose machine has vanished waits for hours.
_POSTGRESQL = {
    "client_encoding": "utf8",
    "connect_timeout": 10,
    "keepalives_idle": PATIENCE_S,
    "keepalives_interval": 5,
    "tcp_user_timeout": 2000 * PATIENCE_S,
}
