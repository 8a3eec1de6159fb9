"""The model: from a photo to parcels, damage and doubts."""

from parcelscope.perception.errors import ModelError
from parcelscope.perception.model import Model

__all__ = ["Model", "ModelError"]
