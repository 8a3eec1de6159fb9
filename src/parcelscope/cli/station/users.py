"""The `user` commands, for anyone who can reach the station's data. Admins can do the same under Settings."""

from typing import Annotated, Literal

import typer

from parcelscope.cli.common.locations import DATA, DatabaseOption, DataOption, opened
from parcelscope.cli.common.messages import say

app = typer.Typer(name="user", help="Manage the station's users and tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]
TokenFlag = Annotated[bool, typer.Option("--token", help="Print an API token, in place of a password link.")]


@app.command()
def add(
    name: Name,
    role: Annotated[Literal["operator", "reviewer", "admin"], typer.Option(help="What the user may do.")],
    token: TokenFlag = False,
    data: DataOption = DATA,
    database: DatabaseOption = None,
) -> None:
    """Add a user, and print a one-time link to set a password."""
    from parcelscope.station.access.accounts import add_user
    from parcelscope.station.access.credentials import grant
    from parcelscope.station.runtime.instance import CONSOLE

    with opened(data, database, create=True) as station, station.database.write() as db:
        secret = grant(db, CONSOLE, "token" if token else "link", add_user(db, CONSOLE, name, role).name)
    _show(secret, token)


@app.command()
def access(name: Name, token: TokenFlag = False, data: DataOption = DATA, database: DatabaseOption = None) -> None:
    """Print a new password link for a user, or another token."""
    from parcelscope.station.access.credentials import grant
    from parcelscope.station.runtime.instance import CONSOLE

    with opened(data, database) as station, station.database.write() as db:
        secret = grant(db, CONSOLE, "token" if token else "link", name)
    _show(secret, token)


@app.command()
def disable(name: Name, data: DataOption = DATA, database: DatabaseOption = None) -> None:
    """Shut a user out, and revoke their tokens."""
    from parcelscope.station.access.accounts import change_user
    from parcelscope.station.runtime.instance import CONSOLE

    with opened(data, database) as station, station.database.write() as db:
        user = change_user(db, CONSOLE, name, role=None, active=False)
    say(f"Disabled {user.name}.")


def _show(secret: str, token: bool) -> None:
    say(
        "This token is shown once:"
        if token
        else "To set a password, open this at the station's address within two days:"
    )
    typer.echo(secret if token else f"/welcome#{secret}")
