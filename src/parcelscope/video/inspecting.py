"""Inspecting a video file."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing

from parcelscope.pipeline import Inspector
from parcelscope.record import Inspection
from parcelscope.video.files import VideoError, VideoFile
from parcelscope.video.passages import Gap, InspectedPassage, PassageInspector

log = logging.getLogger(__name__)


def inspect_video(path: str | os.PathLike[str], inspector: Inspector | None = None) -> Iterator[Inspection]:
    """Inspect each parcel that passes a fixed camera, and yield its record as it leaves.

    A gap in the video is logged as a warning.

    Args:
        path: A video file.
        inspector: The model and the policy. The default is the shipped ones.

    Raises:
        VideoError: If the file cannot be read. If it is cut short, this comes after the records made so far.

    >>> for inspection in inspect_video("belt.mp4"):
    ...     print(inspection.passage.source, inspection.recommendation.action)
    belt.mp4 release
    """
    with VideoFile(path) as video:
        for result in passages_in(video, inspector or Inspector.load()):
            if isinstance(result, InspectedPassage):
                yield result.inspection
            else:
                log.warning("%s: %s", video.name, result.message)


def passages_in(
    video: VideoFile,
    inspector: Inspector,
    *,
    keep_paths: bool = False,
    progress: Callable[[float], None] = lambda seconds: None,
) -> Iterator[InspectedPassage | Gap]:
    """Like `inspect_video`, but with each record's frames, and with the gaps in the video."""
    with closing(PassageInspector(inspector, video.name, keep_paths=keep_paths)) as passages:
        try:
            for frame in video.frames():
                passages.feed(frame)
                progress(frame.seconds)
                while passages.gaps:
                    yield passages.gaps.popleft()
                yield from passages.ready()
        except VideoError:
            yield from passages.finish(interrupted=True)
            raise
        yield from passages.finish()
