"""A scene as a picture with its labels. Paint is applied after tracing, which keeps fine detail free of noise."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from parcelscope.training.labels import Example

from .arrangements import SUBJECTS, Subject
from .assets import Assets
from .light import look_up
from .noise import Array, dot, unit
from .scene import Scene, scene
from .sheet import COLOUR, GLOSS, RELIEF, Body, Sheet
from .trace import Trace, trace

GAMMA = 2.2


def render(seed: int, index: int, assets: Assets, side: int, subjects: Sequence[Subject] = SUBJECTS) -> Example:
    """The picture with this index in the series of this seed, which shows the subjects in turn. `side` is even."""
    rng = np.random.default_rng([seed, index])
    world = scene(rng, assets, subjects[index % len(subjects)])
    numbered = [(0, body) for body in world.others] + list(enumerate(world.parcels, 1))
    sheets = [(number, body, sheet) for number, body in numbered for sheet in body.sheets]
    seen = trace(rng, world, [sheet for *_, sheet in sheets], side)

    paint = np.zeros((side, side, 5), np.float32)
    parcels, marks = np.zeros((2, side, side), np.uint8)
    faces = np.where(seen.sheet < 0, -1, 2 * seen.sheet + seen.behind)
    for face in np.unique(faces[faces >= 0]):
        number, body, sheet = sheets[face // 2]
        left, top, width, height = cv2.boundingRect((faces == face).view(np.uint8))
        area = np.s_[top : top + height, left : left + width]
        where = faces[area] == face
        coat, codes = _coat(body, sheet, seen.uv[area], behind=bool(face % 2))
        paint[area][where], marks[area][where], parcels[area][where] = coat[where], codes[where], number
    normal = _embossed(world, seen, paint[..., RELIEF], faces)
    pixels = _develop(rng, world, seen, paint, normal, faces, parcels > 0)
    packaging = {number: body.packaging for number, body in numbered if body.packaging}
    return Example(pixels, parcels, marks, packaging=packaging)


def _coat(body: Body, sheet: Sheet, uv: Array, *, behind: bool) -> tuple[Array, Array]:
    def sample(layer: Array, interpolation: int) -> Array:
        place = uv * (np.array(layer.shape[1::-1], np.float32) - 1)
        return cv2.remap(layer, place[..., 0], place[..., 1], interpolation, borderMode=cv2.BORDER_REPLICATE)

    coat = np.dstack([sample(np.ascontiguousarray(part), cv2.INTER_LINEAR) for part in np.dsplit(sheet.paint, [3, 4])])
    codes = sample(sheet.marks, cv2.INTER_NEAREST)
    if behind:
        coat[..., COLOUR], coat[..., GLOSS] = body.lining * body.gloom, 0
        codes = np.maximum(codes, body.inside)
    return coat, codes


def _embossed(world: Scene, seen: Trace, relief: Array, faces: Array) -> Array:
    """Normals tilted by the slope of the relief."""
    pixel = 2000 * np.tan(np.radians(world.field_of_view) / 2) / len(faces) * np.maximum(seen.distance, 0.1)
    down, right = (
        np.diff(relief, axis=axis, prepend=0) * (np.diff(faces, axis=axis, prepend=-2) == 0) for axis in (0, 1)
    )
    slope = np.clip(np.stack([right, down], -1) / pixel[..., None], -1.2, 1.2)
    return unit(seen.normal - slope @ seen.axes)


def _develop(
    rng: Generator, world: Scene, seen: Trace, paint: Array, normal: Array, faces: Array, subject: Array
) -> Array:
    shade = seen.light[..., None]
    lift = rng.uniform(0, 0.04)  # warm light, scattered between sheets of board
    shading = look_up(world.light.diffuse, normal) * (shade + lift * np.array([1.2, 0.9, 0.6], np.float32))
    facing = np.clip(-dot(normal, seen.ray), 0, 1)[..., None]
    mirrored = look_up(cv2.GaussianBlur(world.light.sky, (0, 0), rng.uniform(0.5, 2)), seen.ray + 2 * facing * normal)
    shine = mirrored * shade * paint[..., GLOSS, None] * (0.06 + 0.4 * (1 - facing) ** 4)
    radiance = np.clip(paint[..., COLOUR], 0.01, 1) ** GAMMA * shading + shine
    radiance[faces < 0] = look_up(world.light.view, seen.ray)[faces < 0]
    radiance *= rng.uniform(0.65, 1.35) / np.percentile(shading[subject] if subject.any() else shading, 75)
    pixels = np.tanh(radiance * 1.15) ** (1 / GAMMA)
    if world.backdrop is not None:
        ground = seen.sheet <= 0
        lit = np.median(shade[seen.sheet == 0]) if (seen.sheet == 0).any() else 1
        shadow = np.where((seen.sheet == 0)[..., None], np.clip(1.12 * shade / lit, 0.02, 1), 1) ** rng.uniform(0, 0.5)
        pixels[ground] = (cv2.resize(world.backdrop, faces.shape) * shadow)[ground]
    # One ray a pixel leaves stepped edges; a lens would not.
    return np.asarray(cv2.GaussianBlur((np.clip(pixels, 0, 1) * 255).astype(np.uint8), (3, 3), 0.5))
