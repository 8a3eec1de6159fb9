"""Stand-ins for the model, so that everything around it is tested without weights."""

import io
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from parcelscope.decision import Calibration, Policy
from parcelscope.evidence import DamageRegion, Perception, Sighting
from parcelscope.geometry import Box, Mask
from parcelscope.pipeline import Inspector
from parcelscope.record import Decision

WIDTH, HEIGHT = 200, 100
CARTON, STAIN = (190, 140, 90), (190, 0, 0)
DARK = "The photo is too dark; take the photo again."

# At the default base rate, this calibration's probability equals the score.
IDENTITY = Calibration(slope=1, intercept=0, base_rate=0.1, model_version="fake", measured_on="Made up.", version="c1")


def filled(box, size=(WIDTH, HEIGHT)):
    return Mask.from_polygons([box.corners], *size)


def sighting(damage_score, box=(20, 10, 120, 90), kinds=(), doubts=(), size=(WIDTH, HEIGHT)):
    """A parcel whose damage, of each of `kinds`, covers its top left quarter."""
    box = Box(*box)
    patch = Box(box.x_min, box.y_min, box.x_min + box.width / 2, box.y_min + box.height / 2)
    damage = tuple(DamageRegion(kind, patch, 0.8, filled(patch, size)) for kind in kinds)
    return Sighting(box, 0.9, filled(box, size), damage_score, damage, tuple(doubts))


def blank(shade=128):
    return np.full((HEIGHT, WIDTH, 3), shade, np.uint8)


class Scripted:
    """Sees what it was told to, one photo after another."""

    version = "fake"

    def __init__(self, *views):
        self.views = iter(view if isinstance(view, Perception) else Perception(tuple(view)) for view in views)

    def perceive(self, photo):
        return next(self.views)


def scan(*views, calibration=IDENTITY, supplied=None, **policy):
    """The inspection of one scan; each view is a `Perception`, or a list of sightings."""
    inspector = Inspector(Scripted(*views), calibration, Policy(**policy))
    return inspector.inspect(*(blank(shade) for shade in range(len(views))), supplied=supplied)


@dataclass
class ByColour:
    """Finds the carton that `picture` draws, by looking at the pixels."""

    folder: Path | None = None
    version: str = "fake"

    def perceive(self, photo):
        view = photo.view(photo.box, photo.width, photo.height)
        if view.pixels.max() < 20:
            return Perception(doubts=(DARK,))
        red, green, blue = view.pixels.astype(int).transpose(2, 0, 1)
        carton = red - blue > 50
        if not carton.any():
            return Perception()
        x, y, width, height = cv2.boundingRect(carton.astype(np.uint8))
        stained = (red - green > 150).any()
        box, size = (x, y, x + width, y + height), (photo.width, photo.height)
        parcel = sighting(0.95, box, ["crush"], size=size) if stained else sighting(0.01, box, size=size)
        return Perception((parcel,), transforms=(view.transform,))

    def locate(self, photo, window):
        return self.perceive(photo).parcels

    def examine(self, photo, boxes):
        seen, size = self.perceive(photo), (photo.width, photo.height)
        return seen if seen.parcels else Perception(tuple(sighting(0.5, box, (), [DARK], size) for box, _ in boxes))


def picture(damaged=False):
    image = Image.new("RGB", (WIDTH, HEIGHT), "grey")
    image.paste(CARTON, (20, 10, 120, 90))
    if damaged:
        image.paste(STAIN, (20, 10, 70, 50))
    return image


def encoded(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def decided(inspection, action="hold", **fields):
    """A decision record on `inspection`."""
    fields = {"id": "d1", "decided_by": "Ana Ruiz", "decided_at": inspection.created_at} | fields
    return Decision(inspection_id=inspection.id, action=action, **fields)
