"""Transactions. Writers take turns, across threads and processes, so what one has checked holds at its commit."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from parcelscope.station.errors import StationError

MIGRATIONS = Path(__file__).with_name("migrations")
WRITE_LOCK = 0x70617263656C  # any number that all processes agree on


def now() -> datetime:
    return datetime.now(UTC)


def next_number(db: sa.Connection, table: sa.Table) -> int:
    """Only inside `Database.write`, where no other writer can take it."""
    return int(db.scalar(sa.select(sa.func.max(table.c.number))) or 0) + 1


class Database:
    """Opening one brings its schema up to date."""

    def __init__(self, url: sa.URL) -> None:
        self._sqlite = url.get_backend_name() == "sqlite"
        self._turn = threading.Lock()  # spares this process's threads SQLite's sleep-and-retry
        if self._sqlite:
            Path(url.database or "").touch(mode=0o600)  # it holds the webhooks' secrets
            self.engine = sa.create_engine(url, connect_args={"timeout": 30, "isolation_level": None}, max_overflow=-1)
            sa.event.listen(self.engine, "connect", _make_durable)
        else:
            url = url.set(drivername="postgresql+psycopg")
            self.engine = sa.create_engine(url, connect_args={"connect_timeout": 10}, pool_pre_ping=True)
        try:
            self._migrate()
        except (sa.exc.DBAPIError, CommandError) as error:
            self.close()
            cause = getattr(error, "orig", None) or f"it was written by a newer parcelscope. {error}"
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
            db.exec_driver_sql("BEGIN IMMEDIATE" if self._sqlite else f"SELECT pg_advisory_xact_lock({WRITE_LOCK})")
            yield db

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        with self.write() as db:
            config = Config(attributes={"connection": db})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")


def _make_durable(connection: Any, _: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
