"""Videos of a belt with exact truth, and a stand-in model that finds their cartons by colour."""

from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import zxingcpp
from fakes import IDENTITY, sighting
from PIL import Image

from parcelscope.decision import Policy
from parcelscope.evidence import Perception
from parcelscope.geometry import Box, Mask
from parcelscope.pipeline import Inspector

SIZE, FPS = (640, 360), 25
BROWN, PALE, BLUE, STAIN = (190, 140, 90), (235, 200, 120), (40, 60, 190), (200, 0, 0)
BLURRED = "It is too blurred to judge."


@dataclass(frozen=True)
class Rider:
    """A picture with transparency on the belt. Places are in frame widths along it: the view is from 0 to 1."""

    sprite: Image.Image
    start: float
    lane: float = 0.5


def carton(colour=BROWN, size=(130, 100), damaged=False, barcode=None):
    sprite = Image.new("RGBA", size, colour)
    if damaged:
        sprite.paste(STAIN, (20, 20, 50, 50))
    if barcode:
        code = zxingcpp.create_barcode(barcode, zxingcpp.BarcodeFormat.QRCode).to_image(scale=2)
        sprite.paste(Image.fromarray(np.asarray(code)), (55, 20))
    return sprite


def steady(distance, speed=0.025, start=0.0):
    """How far the belt has run at each frame. `speed` is in frame widths a frame."""
    return list(start + np.arange(1, round(distance / speed) + 1) * speed)


def film(riders, travel, size=SIZE, *, from_side=False, patterned=False, scenery=(), posts=()):
    """RGB frames. `scenery` are riders that stay put, and `posts` are spans of the width that hide the belt."""
    width, height = size
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 45, (height, width)), (0, 0), width / 300)
    for run in travel:
        ground = 85 + np.roll(grain, round(run * width) if patterned else 0, axis=1)
        picture = Image.fromarray(ground.clip(0, 255).astype(np.uint8)).convert("RGB")
        for rider in scenery:
            _paste(picture, rider.sprite, rider.start, rider.lane, 1)
        for rider in sorted(riders, key=lambda rider: rider.start):
            place = rider.start + run
            if not from_side:
                _paste(picture, rider.sprite, place, rider.lane, 1)
            elif -0.6 < place < 1.3:  # the belt comes towards the camera, from the far left to the near right
                nearness = 1 / (2.2 - 1.2 * place)
                _paste(picture, rider.sprite, 1.75 * nearness - 0.7, 0.1 + rider.lane * nearness * 1.2, 1.4 * nearness)
        for left, right in posts:
            picture.paste((30, 110, 60), (round(left * width), 0, round(right * width), height))
        yield np.asarray(picture)


def _paste(picture, sprite, x, y, scale):
    if -0.5 < x < 1.5:
        sprite = sprite.resize((round(sprite.width * scale), round(sprite.height * scale)), Image.Resampling.BILINEAR)
        corner = round(x * picture.width - sprite.width / 2), round(y * picture.height - sprite.height / 2)
        picture.paste(sprite, corner, sprite)


def write_video(path, frames, seconds=None, rotation=0, crf=16, preset="ultrafast", **options):
    """H.264. `seconds` gives each frame's time. With a `rotation`, frames are turned and tagged, as by a phone."""
    with av.open(Path(path), "w", options=options) as output:
        stream = output.add_stream("libx264", FPS, options={"preset": preset, "crf": str(crf), "g": "25"})
        stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(pixels, -rotation // 90)), format="rgb24")
            if index == 0:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
            frame.pts, frame.time_base = round(1000 * (seconds[index] if seconds else index / FPS)), Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


@dataclass
class BeltModel:
    """Takes each patch of BROWN or PALE for a carton, damaged if it has a STAIN. It does not know BLUE things."""

    folder: Path | None = None
    version: str = "fake"
    looks: int = 0

    def locate(self, photo, window):
        self.looks += 1
        inner = window.corners
        found = self._cartons(photo)
        return [
            one for one in found if (one.box.corners >= inner[0] - 1).all() and (one.box.corners <= inner[2] + 1).all()
        ]

    def examine(self, photo, boxes):
        self.looks += 1
        ((box, _),) = boxes
        near = [one for one in self._cartons(photo) if (one.box & box) and (one.box & box).area > 0.4 * one.box.area]
        unknown = sighting(0.5, box, doubts=["It could not be made out."], size=(photo.width, photo.height))
        return Perception((max(near, key=lambda one: (one.box & box).area, default=unknown),))

    def perceive(self, photo):
        return Perception(tuple(self._cartons(photo)))

    def _cartons(self, photo):
        pixels = photo.view(photo.box, photo.width, photo.height).pixels
        found = []
        for colour in (BROWN, PALE):
            for outline in cv2.findContours(_near(pixels, colour), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
                x, y, width, height = cv2.boundingRect(outline)
                if min(width, height) < 16 or cv2.contourArea(outline) < 0.5 * width * height:
                    continue
                box, crop = Box(x, y, x + width, y + height), pixels[max(y - 4, 0) : y + height, x : x + width]
                stained = np.count_nonzero(_near(crop, STAIN)) > 50
                soft = np.abs(np.diff(crop[:, width // 2, 0].astype(int))).max() < 20
                size, doubts = (photo.width, photo.height), [BLURRED] * bool(soft)
                one = sighting(0.95 if stained else 0.01, box, ["crush"] * bool(stained), doubts, size)
                found.append(replace(one, mask=Mask.from_polygons([outline + 0.5], *size)))
        return found


def _near(pixels, colour):
    return cv2.inRange(pixels, np.subtract(colour, 22), np.add(colour, 22))


def belt_inspector(**policy):
    return Inspector(BeltModel(), IDENTITY, Policy(**policy))
