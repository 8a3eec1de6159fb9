"""Changed copies of a labelled photo. A degradation gives None where the damage would no longer be in view."""

import io
from functools import partial

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps


def darken(photo, case, gain):
    noise = np.random.default_rng(0).normal(0, 2, (photo.height, photo.width, 3))
    return Image.fromarray(np.clip(np.asarray(photo) * gain + noise, 0, 255).astype(np.uint8))


def blur(photo, case, share):
    return photo.filter(ImageFilter.GaussianBlur(share * max(photo.size)))


def shrink(photo, case, side):
    return ImageOps.contain(photo, (side, side))


def compress(photo, case, quality):
    photo.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return buffer.getvalue()


def cover(photo, case, share):
    """Hide this share of the parcels' extent with a grey sheet, from the side that hides least of the damage."""
    if not case.get("damage") or not case.get("parcels"):
        return None
    damage, parcels = np.array(case["damage"]), np.array(case["parcels"])
    (left, top), (right, bottom) = parcels[:, :2].min(0), parcels[:, 2:].max(0)
    across, down = share * (right - left), share * (bottom - top)
    sheets = np.array(
        [[0, 0, left + across, 1], [right - across, 0, 1, 1], [0, 0, 1, top + down], [0, bottom - down, 1, 1]]
    )
    overlap = np.minimum(sheets[:, None, 2:], damage[:, 2:]) - np.maximum(sheets[:, None, :2], damage[:, :2])
    hidden = overlap.clip(0).prod(-1).sum(1) / (damage[:, 2:] - damage[:, :2]).prod(-1).sum()
    if hidden.min() > 0.5:
        return None
    ImageDraw.Draw(photo).rectangle((sheets[hidden.argmin()] * (photo.size * 2)).tolist(), "#70747a")
    return photo


DEGRADATIONS = {
    "darkened to 40%": partial(darken, gain=0.4),
    "darkened to 20%": partial(darken, gain=0.2),
    "blurred by 0.4% of the side": partial(blur, share=0.004),
    "blurred by 0.8% of the side": partial(blur, share=0.008),
    "shrunk to 200 px": partial(shrink, side=200),
    "shrunk to 100 px": partial(shrink, side=100),
    "JPEG quality 15": partial(compress, quality=15),
    "JPEG quality 5": partial(compress, quality=5),
    "30% covered": partial(cover, share=0.3),
    "50% covered": partial(cover, share=0.5),
}
HARMLESS = {
    "mirrored": ImageOps.mirror,
    "resized by 1%": partial(ImageOps.scale, factor=0.99),
    "saved again at quality 90": partial(compress, case=None, quality=90),
}
