"""Outlines and labels on frames, and the video that shows them."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from parcelscope.record import Action
from parcelscope.report.overlay import BACKGROUND, INK, SUBJECT, Colour
from parcelscope.video.files import VideoError, VideoFile
from parcelscope.video.frames import Array
from parcelscope.video.passages import InView, Position

COLOURS: dict[Action, Colour] = {"release": (52, 211, 120), "review": (255, 190, 40), "hold": (255, 95, 85)}
LONG_SIDE = 1280
TIME_BASE = Fraction(1, 90_000)


class Marked(NamedTuple):
    """What is drawn for one parcel."""

    number: int
    action: Action
    path: list[Position]


def draw_outline(pixels: Array, outline: Array, colour: Colour, label: str = "") -> None:
    """Draw into `pixels`. `outline` is in shares of their width and height."""
    height, width = pixels.shape[:2]
    corners = np.round(outline * (width, height)).astype(np.int32)
    cv2.polylines(pixels, [corners], True, colour, max(width // 420, 2), cv2.LINE_AA)
    if label:
        scale = max(width, 640) / 1500
        (length, tall), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        left, top = np.clip(corners.min(axis=0) - (0, tall + 12), 0, (width - length - 8, height - tall - 10)).tolist()
        cv2.rectangle(pixels, (left, top), (left + length + 8, top + tall + 10), colour, cv2.FILLED)
        cv2.putText(pixels, label, (left + 4, top + tall + 3), cv2.FONT_HERSHEY_SIMPLEX, scale, INK, 1, cv2.LINE_AA)


def draw_in_view(pixels: Array, things: Sequence[InView]) -> None:
    for outline, recognised, action in things:
        if action:
            draw_outline(pixels, outline, COLOURS[action], action)
        else:
            draw_outline(pixels, outline, (SUBJECT if recognised else BACKGROUND).colour, "parcel" * recognised)


def write_annotated(
    video: VideoFile, parcels: Sequence[Marked], path: Path, progress: Callable[[float], None] = lambda seconds: None
) -> None:
    """Write `video` as H.264 in MP4, upright, as far as it can be read. It must be newly opened. Raises `OSError`."""
    waiting = sorted((parcel for parcel in parcels if parcel.path), key=lambda parcel: -parcel.path[0].seconds)
    shown: list[Marked] = []
    with av.open(path, "w", format="mp4", options={"movflags": "+faststart"}) as output:
        stream = output.add_stream("libx264", options={"preset": "superfast", "crf": "25"})
        stream.codec_context.time_base = TIME_BASE
        with suppress(VideoError):  # the inspection has already reported it
            for index, frame in enumerate(video.frames()):
                pixels = frame.pixels(LONG_SIDE)
                if index == 0:  # H.264 takes only even sizes
                    stream.codec_context.height, stream.codec_context.width = (n // 2 * 2 for n in pixels.shape[:2])
                while waiting and waiting[-1].path[0].seconds <= frame.seconds:
                    shown.append(waiting.pop())
                shown = [parcel for parcel in shown if parcel.path[-1].seconds >= frame.seconds]
                for number, action, places in shown:
                    place = places[bisect_right(places, frame.seconds, key=lambda place: place.seconds) - 1]
                    draw_outline(pixels, place.outline, COLOURS[action], f"{number} {action}")
                picture = av.VideoFrame.from_ndarray(pixels, format="rgb24")
                picture.pts, picture.time_base = round(frame.seconds / TIME_BASE), TIME_BASE
                output.mux(stream.encode(picture))
                progress(frame.seconds)
        output.mux(stream.encode())
