"""The shape of a filled bag, from a small cloth simulation. Film bends but does not stretch, so it buckles."""

import numpy as np
from numpy.random import Generator

from .noise import Array, Waves, dot, unit
from .sheet import grid, turned

STEPS = 70
# The pairs of neighbours in a (2, rows, columns, 3) grid: across, down, and the two diagonals.
LINKS = (
    (np.s_[:, :, :-1], np.s_[:, :, 1:]),
    (np.s_[:, :-1], np.s_[:, 1:]),
    (np.s_[:, :-1, :-1], np.s_[:, 1:, 1:]),
    (np.s_[:, :-1, 1:], np.s_[:, 1:, :-1]),
)
EDGES = (np.s_[:, 0], np.s_[:, -1], np.s_[:, :, 0], np.s_[:, :, -1])


def stuffed(rng: Generator, width: float, thickness: float, *, cells: int, stiff: bool) -> Array:
    """(2, rows, columns, 3): the top and the bottom of a bag that is 1 long when empty, centred on the origin."""
    flat = grid([-0.5, 0, -width / 2], [1, 0, 0], [0, 0, width], cells)
    points = np.stack([flat, flat])
    lengths = [np.linalg.norm(points[b] - points[a], axis=-1) for a, b in LINKS]

    # The contents are a lumpy solid between a ball and a brick, lying a little askew.
    half = (np.array([1 - 0.75 * thickness, thickness, width - 0.7 * thickness]) / 2).astype("f4")
    half[::2] *= rng.uniform(0.72, 0.98, 2)
    squareness, turn = int(rng.choice([2, 2, 4, 4, 8])), rng.normal(0, 0.12)
    into_contents = (turned(np.eye(3), turn) / half).astype("f4")
    lumps = 1 + rng.uniform(0, 0.04 if stiff else 0.12) * Waves(rng, rng.uniform(1.2, 3), sharp=False)(flat)

    sides = np.array([1, -1], np.float32)[:, None, None]
    dome = np.outer(*(np.sin(np.linspace(0, np.pi, count)).clip(0) ** 0.5 for count in flat.shape[:2]))
    points[..., 1] = sides * half[1] * dome
    points[..., ::2] *= half[::2] / [0.5, width / 2] * 0.25 + 0.75 - rng.uniform(0, 0.02 if stiff else 0.1)
    points[..., 1] += Waves(rng, rng.uniform(1, 3))(flat) * rng.uniform(0.003, 0.012 if stiff else 0.03)
    points += rng.normal(0, 0.001 if stiff else 0.003, points.shape).astype("f4")

    pressure = 0 if stiff else rng.uniform(-0.0008, 0.001)  # sucked onto the contents, or with air left in
    for _ in range(STEPS):
        points[..., 1] += pressure * sides
        for (a, b), length in zip(LINKS, lengths, strict=True):
            link = points[b] - points[a]
            pull = link * (0.4 * (1 - length / np.sqrt(dot(link, link) + 1e-12)))[..., None]
            points[a] += pull
            points[b] -= pull
        local = np.abs(points @ into_contents) ** squareness
        depth = (local[..., 0] + local[..., 1] + local[..., 2] + 1e-9) ** (1 / squareness) / lumps
        inside = depth < 1
        points[inside] += unit(points[inside] / half**2) * ((1 - depth[inside]) * half[1])[:, None]
        overlap = np.maximum(points[1, ..., 1] - points[0, ..., 1] + 0.012, 0) / 2  # the layers cannot cross
        points[..., 1] += sides * overlap
        for edge in EDGES:
            points[edge] = points[edge].mean(0)
    return points
