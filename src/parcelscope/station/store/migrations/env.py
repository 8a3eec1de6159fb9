"""Alembic's entry point. `Database` supplies the connection, inside its write lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
