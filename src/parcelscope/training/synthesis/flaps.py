"""The top of a carton: sealed, unsealed with its flaps nearly flat, or standing open.

Sealed and unsealed tops are built from the same parts, so that only the opening itself tells them apart.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from .artwork import blend
from .board import Board
from .noise import Array, Waves, clouds, log_uniform, ramp, unit, zigzag
from .sheet import COLOUR, Sheet, grid, plain

UP = np.array([0.0, 1.0, 0.0])


@dataclass(frozen=True)
class Lie:
    """How one of the two outer flaps lies. Lengths are in units of the carton's longest side."""

    angle: float = 0.0  # above the level, in radians
    twist: float = 0.0  # how much more at one end than in the middle
    short: float = 0.0  # how far its edge stops before the middle of the top


def unsealed(rng: Generator, depth: float) -> tuple[Lie, Lie]:
    """Flaps that have sprung up a little, or that lie flat with a gap between them."""
    if rng.random() < 0.25:
        gap = log_uniform(rng, 0.009, 0.05)
        return Lie(rng.uniform(0, 0.06), rng.normal(0, 0.04), gap), Lie(rng.uniform(-0.1, 0.06), 0, gap)
    angle = float(np.arcsin(min(log_uniform(rng, 0.03, 0.15) / (depth / 2), 0.7)))
    other = angle * rng.choice([0, rng.uniform(0.2, 1.1), rng.uniform(0.2, 1.1), rng.uniform(-0.6, 0)])
    raised, lower = (Lie(one, one * rng.normal(0, 0.35), rng.uniform(0.003, 0.018)) for one in (angle, other))
    return (raised, lower) if rng.random() < 0.5 else (lower, raised)


def folded_flaps(rng: Generator, board: Board, top: Sheet, lies: tuple[Lie, Lie] | None, tape: float) -> list[Sheet]:
    """`top` cut in two along its seam, over the inner flaps. With no `lies` they are sealed, by tape this wide."""
    thickness, sheets = rng.uniform(0.005, 0.014), []
    half_rows, half_paint = len(top.rest) // 2 + 1, len(top.paint) // 2
    (left, height, back), (right, _, front) = top.rest[0, 0], top.rest[-1, -1]
    for lie, side, hinge in zip(lies or (Lie(), Lie()), (1, -1), (back, front), strict=True):
        reach = np.linspace(0, front - lie.short, half_rows)[:, None]  # from the hinge
        along = np.linspace(-1, 1, top.rest.shape[1])
        rest = np.stack(np.broadcast_arrays(along * right, height, hinge + side * reach), -1).astype("f4")
        angle = lie.angle + lie.twist * along
        # Between the hinge and the tape, the end of even a sealed flap stands off a little.
        bow = np.sin(np.pi * reach / front) * along**4 * rng.uniform(0, 0.016) * board.wear
        points = rest.copy()
        points[..., 1] += reach * np.sin(angle) + bow + thickness * np.minimum(reach / 0.02, 1)
        points[..., 2] -= side * reach * (1 - np.cos(angle))
        paint = top.paint[::side][:half_paint].copy()
        if lies:
            points[..., 1] += reach * Waves(rng, 2.5)(rest) * rng.uniform(0, 0.025)
            _fray(rng, paint, board)
        flap = Sheet(rest[::side].copy(), paint[::side].copy())
        flap.points = points[::side].copy()
        edge = _cut_edge(rng, board, rest, points, paint, thickness, side, tape=0 if lies else tape)
        if lies:
            raised = points[..., 1] - height - thickness > 0.018
            flap.mark((raised | (reach > reach.max() - 0.06))[::side], "open", severe=False)
            edge.mark(np.ones(edge.marks.shape, bool), "open", severe=False)
        sheets += [flap, edge]

    length, shade = min(front, 0.95 * right) * rng.uniform(0.7, 1), rng.uniform(0.2, 0.9)
    for start in (left, right - length):
        points = grid([start, height - 0.002, back], [length, 0, 0], [0, 0, 2 * front], 40 * board.detail)
        inner = Sheet(points, plain((24, 24), board.lining * shade))
        if lies:
            inner.points[..., 1] -= (right - np.abs(points[..., 0])) * rng.uniform(0, 0.5)
            inner.mark(np.ones(inner.marks.shape, bool), "open", severe=False)
        sheets.append(inner)
    return sheets


def _fray(rng: Generator, paint: Array, board: Board) -> None:
    """Cut tape leaves a ragged edge, pale where it took the board's face with it."""
    from_seam = np.arange(len(paint))[::-1, None] / board.detail
    ragged = from_seam - rng.uniform(0, 5) * clouds(rng, paint.shape, 1, rng.uniform(6, 30))
    blend(paint, ramp(ragged, 2, 0.5) * rng.random(), np.minimum(board.lining * rng.choice([0.5, 1.25, 1.25]), 1))


def _cut_edge(
    rng: Generator, board: Board, rest: Array, points: Array, paint: Array, thickness: float, side: int, tape: float
) -> Sheet:
    """The three free edges of a flap, where its flutes show. Rows of `rest` run from the hinge to the seam."""

    def around(values: Array) -> Array:
        return np.concatenate([values[:, 0], values[-1], values[::-1, -1]])[::side]

    outline, colours = around(rest), around(paint)
    places = np.linspace(0, len(outline) - 1, len(colours)).astype(int)
    bare = np.abs(outline[places, 2]) > tape / 2
    flutes = rng.uniform(0.55, 0.95) + 0.2 * zigzag(np.arange(len(colours)) / rng.uniform(3, 6))
    colours[bare, COLOUR] = board.lining * flutes[bare, None]
    edge = Sheet(np.stack([outline, outline]), np.stack([colours, colours]))
    edge.points = np.stack([around(points), around(points) - UP * thickness]).astype("f4")
    return edge


def open_flaps(rng: Generator, board: Board, edges: list[tuple[Array, Array]], depth: float) -> list[Sheet]:
    """Four flaps or one lid, each turned on its hinge from lying closed at angle 0."""
    style, typical = rng.choice(["wide", "half", "lid"], p=[0.55, 0.3, 0.15]), rng.uniform(1.6, 3.0)
    flaps = []
    for side, (corner, along) in enumerate(edges):
        angle, length = typical + rng.normal(0, 0.4), depth / 2
        if style == "lid":
            if side != 2:
                continue
            angle, length = rng.uniform(0.2, 2.0), depth
        elif style == "half":
            angle = -rng.uniform(0.05, 1.4) if side % 2 else rng.uniform(0.5, 1.7) * (side == 0 or rng.random() < 0.6)
        reach = (np.cos(angle) * unit(np.cross(UP, along)) + np.sin(angle) * UP) * length
        flap = board.sheet(corner + reach, along, -reach)
        flap.paint[:2, :, COLOUR] *= 0.8 + 0.2 * zigzag(np.arange(flap.paint.shape[1]) / 4)[:, None]
        flap.mark(np.full(flap.marks.shape, abs(angle) > 0.01), "open", severe=False)
        flaps.append(flap)
    return flaps
