"""Poly mailers, paper bags and padded envelopes. Their wrinkles are not damage."""

import cv2
import numpy as np
from numpy.random import Generator

from .artwork import Tape, blend, decorate, ink, lettering, logo, stamp, stick_label, symbol, vivid
from .assets import Assets
from .board import kraft
from .noise import Array, clouds, log_uniform, ramp, wrinkles
from .sheet import COLOUR, GLOSS, RELIEF, Body, Sheet, plain
from .stuffing import stuffed

MATERIALS = {"film": 0.62, "paper": 0.18, "padded": 0.2}


def mailer(rng: Generator, assets: Assets, detail: float) -> Body:
    """Two sheets, joined at their edges, around contents that are flat, round or square."""
    material = rng.choice(list(MATERIALS), p=list(MATERIALS.values()))
    width = rng.uniform(0.6, 1)
    fullness = rng.uniform(0.2, 0.6) if material != "padded" and rng.random() < 0.7 else rng.uniform(0.05, 0.2)
    layers = stuffed(rng, width, fullness * width, cells=round(16 + 16 * detail), stiff=material == "padded")
    fine = (round(90 * detail), round(90 * detail * width))
    top, bottom = (cv2.resize(layer, fine, interpolation=cv2.INTER_CUBIC) for layer in layers)
    _join_edges(top, bottom)

    colour, inks = _colour(rng, material), (ink(rng), vivid(rng))
    gloss = rng.uniform(0, 0.15) if material == "paper" else log_uniform(rng, 0.25, 2)
    shape = (round(340 * detail * width), round(340 * detail))
    sheets = []
    for points in (top, bottom[::-1].copy()):
        paint = plain(shape, colour, gloss)
        paint[..., RELIEF] = _relief(rng, shape, material)
        _print(rng, paint, assets, inks)
        _seams(rng, paint, colour, inks[1])
        sheets.append(Sheet(points, paint))
    lining = np.full(3, rng.uniform(0.1, 0.45)) if material == "film" else colour
    return Body(sheets, np.ptp(layers.reshape(-1, 3), axis=0), lining, "mailer", clearance=-1)


def _join_edges(top: Array, bottom: Array) -> None:
    for edge in (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]):
        top[edge] = bottom[edge] = (top[edge] + bottom[edge]) / 2


def _colour(rng: Generator, material: str) -> Array:
    white = np.full(3, rng.uniform(0.8, 0.96)) * rng.normal(1, 0.012, 3)
    choices = {
        "film": [white, white, white, np.full(3, rng.uniform(0.4, 0.7)), np.full(3, rng.uniform(0.1, 0.3)), vivid(rng)],
        "paper": [kraft(rng), kraft(rng), kraft(rng), white],
        "padded": [kraft(rng), np.array([0.9, 0.7, rng.uniform(0.15, 0.4)]), white, white],
    }[material]
    return np.asarray(choices[rng.integers(len(choices))])


def _relief(rng: Generator, shape: tuple[int, int], material: str) -> Array:
    """Straight, tapering creases that mostly run in from the edges, on a finer crinkle."""
    y, x = np.mgrid[: shape[0] // 2, : shape[1] // 2].astype("f4") / (shape[1] // 2)
    extent, creases = np.array([1, shape[0] / shape[1]]), np.zeros_like(x)
    steepness = rng.uniform(0.1, 0.35) if material == "padded" else rng.uniform(0.25, 0.8)
    for _ in range(int(log_uniform(rng, 12, 90))):
        centre, heading = rng.random(2), rng.uniform(0, np.pi)
        if rng.random() < 0.7:
            centre[rng.integers(2)] = rng.choice([0.03, 0.97])
            heading = np.arctan2(*(0.5 - centre)[::-1]) + rng.normal(0, 0.45)
        (left, top), cos, sin = (centre * extent).tolist(), float(np.cos(heading)), float(np.sin(heading))
        along, across = (x - left) * cos + (y - top) * sin, (y - top) * cos - (x - left) * sin
        length, width, bend = rng.uniform(0.08, 0.45), log_uniform(rng, 0.008, 0.06), rng.normal(0, 0.4)
        ridge = np.maximum(width * (1 - np.abs(along) / length) - np.abs(across + bend * along**2), 0)
        creases += ridge * float(1000 * steepness * rng.uniform(0.4, 1) * rng.choice([-1, 1]))
    crinkle = wrinkles(rng, shape, *rng.uniform(5, 22, 2)) * ramp(clouds(rng, shape, 3), -0.5, 1.5)
    relief = cv2.resize(creases, shape[::-1]) + crinkle * log_uniform(rng, 0.3, 3.5)
    if material == "padded":
        pitch = rng.uniform(0.45, 0.9)
        relief += np.outer(*(np.sin(np.arange(length) * pitch) for length in shape)) * rng.uniform(0, 1.3)
    return np.asarray(relief)


def _print(rng: Generator, paint: Array, assets: Assets, inks: tuple[Array, Array]) -> None:
    """A carrier's print is bold, and often runs over the edge or repeats across the whole side."""
    style = rng.random()
    if style < 0.2:
        motif, step, turn = logo(rng), rng.uniform(0.2, 0.45), rng.choice([0, rng.uniform(-50, 50)])
        for row, y in enumerate(np.arange(0.1, 1, step)):
            for x in np.arange(step / 2 * (row % 2), 1, step):
                stamp(paint, motif, inks[1], (x, y), 0.6 * step, turn)
    elif style < 0.75:
        for _ in range(rng.integers(1, 4)):
            motif = (logo, logo, symbol, lettering)[rng.integers(4)](rng)
            colour = inks[rng.integers(2)] if rng.random() < 0.6 else np.full(3, 0.08)
            stamp(paint, motif, colour, rng.uniform(0.03, 0.97, 2), rng.uniform(0.25, 0.7), 90 * int(rng.integers(4)))
    if rng.random() < 0.3:
        band = paint[:, rng.integers(paint.shape[1]) :][:, : int(log_uniform(rng, 2, paint.shape[1] / 4))]
        band[..., COLOUR] = inks[1]
    decorate(rng, paint, assets, inks[0], rng.choice([0, 1, 2]))
    if rng.random() < 0.45:
        stick_label(rng, paint)


def _seams(rng: Generator, paint: Array, colour: Array, trim: Array) -> None:
    """The glued flap, the welded edges, and any tape."""
    rows, columns = paint.shape[:2]
    flap = paint[:, : round(columns * rng.uniform(0.04, 0.2)) + 2]
    if rng.random() < 0.6:
        flap[..., RELIEF] += 3
        blend(flap, np.full(flap.shape[:2], rng.random(), np.float32), colour if rng.random() < 0.7 else trim)
        flap[:, -2:, COLOUR] *= rng.uniform(0.5, 0.95)
    weld = max(1, round(rows * rng.uniform(0.01, 0.05)))
    for edge in (paint[:weld], paint[-weld:]):
        edge[..., RELIEF] += np.sin(np.arange(columns) * 1.3) * rng.random()
        edge[..., GLOSS] *= 0.5
    for _ in range(rng.poisson(0.35)):
        side = paint if rng.random() < 0.5 else paint.swapaxes(0, 1)
        Tape(rng, colour).run(rng, side[rng.integers(len(side)) :][: round(columns * rng.uniform(0.08, 0.16))])
