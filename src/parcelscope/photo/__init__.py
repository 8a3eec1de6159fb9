"""Reads a photo into upright pixels. The command line, the Python API and the station all read photos here."""

from parcelscope.geometry.frames import MAX_PIXELS
from parcelscope.photo.decoding import MAX_BYTES, PhotoError
from parcelscope.photo.folders import find_photos
from parcelscope.photo.reading import PhotoSource, read_photo
from parcelscope.photo.views import Photo, View

__all__ = ["MAX_BYTES", "MAX_PIXELS", "Photo", "PhotoError", "PhotoSource", "View", "find_photos", "read_photo"]
