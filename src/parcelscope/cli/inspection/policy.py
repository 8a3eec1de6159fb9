"""The `policy` command: show a policy's settings and losses."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parcelscope.cli.common.messages import fail, printable

if TYPE_CHECKING:
    from parcelscope.decision import Policy

app = typer.Typer()


@app.command()
def policy(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A policy; the example if left out.")] = None,
    p: Annotated[float | None, typer.Option("--p", metavar="P", help="A probability of severe damage.")] = None,
    example: Annotated[bool, typer.Option("--example", help="Print the commented example, to start from.")] = False,
) -> None:
    """Show a policy, its losses, and where the best action changes."""
    from parcelscope.decision import Policy, SettingsError
    from parcelscope.decision.policy import EXAMPLE_POLICY

    if example:
        if file or p is not None:
            fail("--example takes no file and no --p")
        typer.echo(EXAMPLE_POLICY.read_text(encoding="utf-8"), nl=False)
        return
    if p is not None and not 0 <= p <= 1:
        fail(f"--p is a probability from 0 to 1, not {p:g}")
    try:
        loaded = Policy.load(file)
    except SettingsError as error:
        fail(printable(str(error)))
    for line in (*_settings(loaded), "", *_losses(loaded, p)):
        typer.echo(printable(line))


def _settings(policy: Policy) -> Iterator[str]:
    background, required = policy.background, policy.required_inspection
    shipments = "; ".join(f"{name} is {' or '.join(values)}" for name, values in required.attributes.items())
    settings = {
        "Policy": f"{policy.name} (version {policy.version})",
        "Approved by": policy.approved_by or "nobody named",
        "Severe damage": policy.severe_damage,
        "Base rate": f"{policy.base_rate:g}",
        "Permitted actions": ", ".join(policy.permitted_actions),
        "Ties go to": ", then ".join(policy.tie_order),
        "Fallback": policy.permit(policy.fallback),
        "Needs a person": ", ".join(required.damage_kinds) or "no kind of damage",
        "Always inspected": shipments or "no kind of shipment",
        "Random sample": f"{required.sample_rate:g} of would-be releases",
        "Review capacity": "no limit" if policy.review_capacity is None else policy.review_capacity,
        "Views for a release": f"at least {policy.min_views_for_release}",
        "Zone": ", ".join(map(str, background.zone)) if background.zone else "the whole photo",
        "Tiny cartons": f"under {background.tiny_share:g} of a dominant parcel's area",
        "Miss limit": f"{policy.automation.miss_limit:g} of severe parcels released, for automation",
    }
    return (f"{name:<21}{value}" for name, value in settings.items())


def _losses(policy: Policy, p: float | None) -> Iterator[str]:
    columns = {"Not severe": 0.0, "Severe": 1.0} | ({} if p is None else {f"At p = {p:g}": p})
    losses = [policy.expected_losses(probability) for probability in columns.values()]
    yield "Loss   " + "".join(f"{heading:>14}" for heading in columns)
    for action in losses[0]:
        note = "" if action in policy.permitted_actions else "  not permitted"
        yield f"{action:<7}" + "".join(f"{column[action]:>14g}" for column in losses) + note
    yield ""
    for low, high, action in policy.ranges():
        yield f"{action:<7}  from p = {low:.4g} to {high:.4g}"
    if p is not None:
        yield ""
        yield f"At p = {p:g}, the best action is {policy.action_at(p)}."
