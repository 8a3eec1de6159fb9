"""Video from a fixed camera: follow each parcel, judge it where it is seen best, and give it one inspection."""

from parcelscope.video.files import VideoError
from parcelscope.video.inspecting import inspect_video

__all__ = ["VideoError", "inspect_video"]
