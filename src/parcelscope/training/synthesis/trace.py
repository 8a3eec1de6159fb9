"""Ray tracing with Embree: the surface behind each pixel, and the share of the light that reaches it."""

from dataclasses import dataclass

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.random import Generator

from .noise import Array, dot, unit
from .scene import Scene
from .sheet import Sheet

LIGHT_STEP = 2
"""Shadows are smooth, so they are traced from every second pixel of every second row."""
SHADOW_RAYS = 12  # from each of those pixels
TILE = 3  # the pixels of a TILE by TILE block use different directions, and their results are averaged


@dataclass(frozen=True)
class Trace:
    sheet: Array  # (side, side), an index into the traced sheets, or -1
    uv: Array  # (side, side, 2), from 0 to 1 across and down that sheet
    normal: Array  # (side, side, 3), turned to the camera
    behind: Array  # (side, side), whether the sheet's back is seen
    ray: Array  # (side, side, 3), from the camera
    axes: Array  # (2, 3), the picture's right and down
    distance: Array  # (side, side)
    light: Array  # (side, side), from 0 in full shadow to 1 in the open


def trace(rng: Generator, scene: Scene, sheets: list[Sheet], side: int) -> Trace:
    """One ray through the centre of each pixel, so that the masks are exact."""
    vertices, triangles, owners = _mesh(sheets)
    world = EmbreeScene()
    TriangleMesh(world, np.ascontiguousarray(vertices[:, :3]), triangles)

    forward = unit(scene.target - scene.eye)
    right = unit(np.cross(forward, scene.up))
    down = np.cross(forward, right)
    slopes = (((np.arange(side) + 0.5) * 2 / side - 1) * np.tan(np.radians(scene.field_of_view) / 2)).astype("f4")
    ray = unit(forward + slopes[:, None] * right + slopes[:, None, None] * down)
    eye = scene.eye.astype("f4")
    hits = world.run(np.tile(eye, (side * side, 1)), ray.reshape(-1, 3), output=1)
    triangle, u, v, distance = (hits[name].reshape(side, side) for name in ("primID", "u", "v", "tfar"))

    first, second, third = (vertices[:, 3:].take(corner.take(triangle), axis=0) for corner in triangles.T)
    surface = first + u[..., None] * (second - first) + v[..., None] * (third - first)  # normal and uv
    flat_normal = unit(hits["Ng"].reshape(side, side, 3) * 1e4)
    behind = dot(flat_normal, ray) > 0
    facing = np.where(behind, -1, 1).astype("f4")[..., None]
    normal = unit(surface[..., :3] + 0.6 * flat_normal) * facing  # smooth normals alone make creases look melted
    sheet = np.where(triangle < 0, -1, owners.take(triangle))
    distance = np.where(triangle < 0, 0, distance)

    few = np.s_[::LIGHT_STEP, ::LIGHT_STEP]
    origins = eye + ray[few] * distance[few][..., None] + 0.002 * (flat_normal[few] * facing[few])
    directions = scene.light.sample(rng, TILE * TILE * SHADOW_RAYS).reshape(SHADOW_RAYS, TILE, TILE, 3)
    received, possible = _shadows(world, origins, normal[few], directions, bounce=rng.uniform(0.1, 0.4))
    light = _averaged_within_faces(received, possible, 2 * sheet + behind)
    return Trace(sheet, surface[..., 3:], normal, behind, ray, np.stack([right, down]), distance, light)


def _mesh(sheets: list[Sheet]) -> tuple[Array, Array, Array]:
    """All sheets as one mesh: (vertices, 8) of position, normal and uv; the triangles; and each triangle's sheet."""
    vertices, triangles, owners, count = [], [], [], 0
    for index, sheet in enumerate(sheets):
        points, faces = sheet.surface()
        v, u = np.mgrid[0 : 1 : sheet.rest.shape[0] * 1j, 0 : 1 : sheet.rest.shape[1] * 1j]
        vertices.append(np.column_stack([points, sheet.normals().reshape(-1, 3), u.ravel(), v.ravel()]))
        triangles.append(faces + count)
        owners.append(np.full(len(faces), index))
        count += len(points)
    return np.concatenate(vertices, dtype="f4"), np.concatenate(triangles, dtype="i4"), np.concatenate(owners)


def _shadows(
    world: EmbreeScene, origins: Array, normals: Array, directions: Array, bounce: float
) -> tuple[Array, Array]:
    """The light that each point receives, and the light that it would receive in the open.

    Bounces are not traced. A surface that blocks a ray gives some light back instead, and less the nearer it is.
    """
    rows, columns = np.indices(origins.shape[:2]) % TILE
    received, possible = np.zeros((2, *origins.shape[:2]), np.float32)
    for pattern in directions:
        direction = pattern[rows, columns]
        cosine = np.maximum(dot(normals, direction), 0)
        cast = np.flatnonzero(cosine)
        free = np.zeros_like(cosine)
        starts, headings = (vectors.reshape(-1, 3).take(cast, axis=0) for vectors in (origins, direction))
        free.flat[cast] = world.run(starts, headings, query="DISTANCE")
        given_back = (
            np.where(direction[..., 1] < 0, 1, bounce) * free / (free + 0.12)
        )  # light from below is the floor's
        received += cosine * np.where(free > 1e6, 1, given_back)
        possible += cosine
    return received, possible


def _averaged_within_faces(received: Array, possible: Array, faces: Array) -> Array:
    """Each pixel's share of the light, from the traced pixels near it on its own face. So shadows stop at edges."""

    def enlarged(values: Array) -> Array:
        return np.pad(values, TILE // 2, mode="reflect").repeat(LIGHT_STEP, 0).repeat(LIGHT_STEP, 1)

    received, possible, traced_faces = map(enlarged, (received, possible, faces[::LIGHT_STEP, ::LIGHT_STEP]))
    side, (total, whole) = len(faces), np.full((2, *faces.shape), 1e-9, np.float32)
    for row, column in np.ndindex(TILE, TILE):
        near = np.s_[row * LIGHT_STEP : row * LIGHT_STEP + side, column * LIGHT_STEP : column * LIGHT_STEP + side]
        weight = (traced_faces[near] == faces) + np.float32(0.001)
        total += weight * received[near]
        whole += weight * possible[near]
    return np.where(faces < 0, 1, total / whole)
