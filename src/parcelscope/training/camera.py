"""What real light, lenses and files do to a picture."""

import cv2
import numpy as np
from numpy.random import Generator

from .synthesis.artwork import lettering, stamp, vivid
from .synthesis.noise import Array, clouds, fractions, log_uniform, ramp


def photograph(rng: Generator, pixels: Array) -> Array:
    """The same scene in other light, through another camera."""
    picture = _focus(rng, _light(rng, fractions(pixels)))
    if rng.random() < 0.1:  # a caption, a time stamp or a watermark says nothing of the parcel
        text = lettering(rng) * rng.uniform(0.3, 1)
        stamp(picture, text, rng.choice([0.05, 0.95, 0.95]), rng.uniform(0.1, 0.9, 2), rng.uniform(0.2, 0.6))
    if rng.random() < 0.5:
        picture += rng.standard_normal((*picture.shape[:2], 1), np.float32) * log_uniform(rng, 0.003, 0.035)
    result: Array = (np.clip(picture, 0, 1) * 255).astype(np.uint8)
    if rng.random() < 0.5:
        quality = rng.integers(8, 25) if rng.random() < 0.1 else rng.integers(25, 95)
        _, data = cv2.imencode(".jpg", result, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])
        result = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return result


def coloured_lamp(rng: Generator, picture: Array, colour: Array) -> Array:
    """A picture in fractions, with a part of it lit in this colour."""
    glow = ramp(clouds(rng, picture.shape, *rng.permutation([1, int(rng.integers(1, 6))])), -0.5, 1.5)[..., None]
    return np.asarray(picture * (1 - 0.6 * glow) + glow * colour * (picture + 0.2) * rng.uniform(1, 2.5), np.float32)


def scanner_line(rng: Generator, picture: Array, colour: Array) -> Array:
    """A picture in fractions, crossed by the bright line of a barcode scanner."""
    start, end = rng.integers(-20, len(picture) + 20, (2, 2)).tolist()
    beam = cv2.line(np.zeros(picture.shape[:2], np.float32), start, end, (1,), int(rng.integers(1, 5)))
    halo = cv2.GaussianBlur(beam, (0, 0), rng.uniform(3, 14))
    return np.asarray(picture + beam[..., None] + halo[..., None] * colour * 7, np.float32)


def smeared(rng: Generator, picture: Array) -> Array:
    """Motion blur of up to 11 pixels, in any direction."""
    path, reach = np.zeros((11, 11), np.float32), rng.integers(-5, 6, 2)
    cv2.line(path, (5 - reach).tolist(), (5 + reach).tolist(), (1,))
    return cv2.filter2D(picture, -1, path / path.sum())


def _light(rng: Generator, picture: Array) -> Array:
    shape = picture.shape
    grey = (picture @ np.array([0.3, 0.59, 0.11], np.float32))[..., None]
    picture = grey + (picture - grey) * (0 if rng.random() < 0.07 else rng.uniform(0.65, 1.35))
    if rng.random() < 0.35:
        picture *= 1 + clouds(rng, shape, 1)[..., None] * rng.uniform(0.03, 0.2)
    if rng.random() < 0.1:  # the shadow of something out of view
        picture *= 1 - ramp(clouds(rng, shape, 1), 0.2, rng.uniform(0.3, 1))[..., None] * rng.uniform(0.2, 0.5)
    if rng.random() < 0.04:  # sun through leaves or a fence
        spots = ramp(clouds(rng, shape, int(rng.integers(3, 8))), rng.uniform(0, 0.8), 1.4)[..., None]
        picture *= 0.85 + spots * rng.uniform(0.2, 0.6)
    if rng.random() < 0.06:
        picture = coloured_lamp(rng, picture, vivid(rng))
    if rng.random() < 0.02:
        picture = scanner_line(rng, picture, vivid(rng))
    gain = rng.uniform(0.3, 0.7) if rng.random() < 0.12 else rng.uniform(0.8, 1.2)
    cast = np.exp(rng.normal(0, 0.13 if rng.random() < 0.15 else 0.035, 3)).astype("f4")
    haze = rng.uniform(0, 0.2) * (rng.random() < 0.15)
    return np.asarray(cv2.pow(np.clip(picture * gain * cast, 0, 1), log_uniform(rng, 0.7, 1.4)) * (1 - haze) + haze)


def _focus(rng: Generator, picture: Array) -> Array:
    style, size = rng.random(), picture.shape[1::-1]
    if style < 0.12:
        return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 1.8))
    if style < 0.2:
        return smeared(rng, picture)
    if style < 0.3:
        scale = rng.uniform(0.3, 0.7)
        return cv2.resize(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), size)
    if style < 0.6:  # phones sharpen
        return np.asarray(
            picture + (picture - cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.8, 3))) * rng.uniform(0.2, 1.2)
        )
    return picture
