"""What Mitsuba works out for a scene: the surface behind each pixel, and the light that reaches it."""

from dataclasses import dataclass
from typing import Any

import mitsuba as mi
import numpy as np

from .noise import Array, unit
from .scene import Scene
from .sheet import Sheet

GREY = 0.5
LIGHT_STEP = 4
"""Light is traced on grey surfaces at a quarter of the picture's size: shadows are smooth, and paths are dear."""


@dataclass(frozen=True)
class Trace:
    sheet: Array  # (side, side), an index into the traced sheets, or -1
    uv: Array  # (side, side, 2), from 0 to 1 across and down that sheet
    normal: Array  # (side, side, 3), turned to the camera
    behind: Array  # (side, side), whether the sheet's back is seen
    ray: Array  # (side, side, 3), from the camera
    axes: Array  # (2, 3), the picture's right and down
    distance: Array  # (side, side)
    light: Array  # (side / LIGHT_STEP, side / LIGHT_STEP), the shading of a white surface


def trace(scene: Scene, sheets: list[Sheet], side: int, seed: int) -> Trace:
    mi.set_variant("scalar_rgb")
    mi.set_log_level(mi.LogLevel.Error)
    world = mi.load_dict(
        {"type": "scene", "mesh": _mesh(sheets), "sky": {"type": "envmap", "bitmap": mi.Bitmap(scene.light.sky)}}
    )
    pose = mi.ScalarTransform4f().look_at(scene.eye.tolist(), scene.target.tolist(), scene.up.tolist())

    def render(integrator: dict[str, Any], pixels: int, sampler: dict[str, Any]) -> Array:
        film = {"type": "hdrfilm", "width": pixels, "height": pixels, "rfilter": {"type": "box"}}
        sensor = {"type": "perspective", "fov": scene.field_of_view, "to_world": pose, "film": film, "sampler": sampler}
        return np.array(mi.render(world, sensor=mi.load_dict(sensor), integrator=mi.load_dict(integrator), seed=seed))

    # One ray through the centre of each pixel, so that the masks are exact.
    centres = {"type": "stratified", "sample_count": 1, "jitter": False}
    surface = render({"type": "aov", "aovs": "uv:uv,n:sh_normal,g:geo_normal,d:depth"}, side, centres)
    lit = render({"type": "path", "max_depth": 3}, side // LIGHT_STEP, {"type": "ldsampler", "sample_count": 16})

    left, up, forward = np.array(pose.matrix, np.float32)[:3, :3].T
    slope = ((np.arange(side, dtype="f4") + 0.5) * 2 / side - 1) * np.float32(
        np.tan(np.radians(scene.field_of_view) / 2)
    )
    ray = forward - slope[:, None] * left - slope[:, None, None] * up
    ray /= np.linalg.norm(ray, axis=-1, keepdims=True)
    behind = np.einsum("...i,...i", surface[..., 5:8], ray) > 0
    sheet = np.where(surface[..., 8] > 0, (surface[..., 0] + 0.5) // 2, -1).astype(np.int32)
    uv = np.stack([surface[..., 0] - 2 * sheet, surface[..., 1]], -1).astype("f4")
    # Smooth normals alone make creases look melted, and are undefined where a triangle has no area.
    normal = unit(np.nan_to_num(surface[..., 2:5]) + 0.6 * surface[..., 5:8])
    normal[behind] *= -1
    return Trace(sheet, uv, normal, behind, ray, -np.stack([left, up]), surface[..., 8], lit.mean(-1) / GREY)


def _mesh(sheets: list[Sheet]) -> Any:
    """All sheets as one mesh. A point's sheet is read back from its u, which starts at twice the sheet's index."""
    points, triangles, uvs, count = [], [], [], 0
    for index, sheet in enumerate(sheets):
        vertices, faces = sheet.surface()
        v, u = np.mgrid[0 : 1 : sheet.rest.shape[0] * 1j, 0 : 1 : sheet.rest.shape[1] * 1j]
        points.append(vertices)
        triangles.append(faces + count)
        uvs.append(np.stack([u + 2 * index, v], -1).reshape(-1, 2))
        count += len(vertices)
    material = mi.Properties()
    material["bsdf"] = mi.load_dict({"type": "twosided", "front": {"type": "diffuse", "reflectance": GREY}})
    corners = np.concatenate(triangles)
    mesh = mi.Mesh("sheets", count, len(corners), material, has_vertex_normals=True, has_vertex_texcoords=True)
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = np.concatenate(points).astype("f4").ravel()
    buffers["faces"] = corners.astype("u4").ravel()
    buffers["vertex_texcoords"] = np.concatenate(uvs).astype("f4").ravel()
    buffers.update()
    return mesh
