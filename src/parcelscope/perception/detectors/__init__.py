"""Other people's detectors, behind one small interface. docs/detectors.md says which family to choose when."""

from parcelscope.perception.detectors.interface import Detection, Detector, DetectorError, Options
from parcelscope.perception.detectors.loading import load_detector
from parcelscope.perception.detectors.locating import LocatedBy

__all__ = ["Detection", "Detector", "DetectorError", "LocatedBy", "Options", "load_detector"]
