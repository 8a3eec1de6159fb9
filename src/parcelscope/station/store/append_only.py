"""For migrations: making the database itself refuse to change a table's rows."""

from alembic import op


def make_append_only(table: str) -> None:
    """On PostgreSQL this uses the function `refuse_change`, which the first migration creates."""
    if op.get_bind().dialect.name == "sqlite":
        refuse = f"SELECT RAISE(ABORT, '{table} is append-only')"
        for change in ("update", "delete"):
            op.execute(f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} BEGIN {refuse}; END")
    else:
        when = f"BEFORE UPDATE OR DELETE OR TRUNCATE ON {table}"
        op.execute(f"CREATE TRIGGER {table}_append_only {when} EXECUTE FUNCTION refuse_change()")
