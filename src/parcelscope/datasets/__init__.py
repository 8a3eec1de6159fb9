"""Labelled photos and predictions, in the formats that labelling tools export. docs/datasets.md lists them.

Reading boxes needs no image library, so the modules that do (`duplicates`, `splits`, `writing`) are imported by name.
"""

from parcelscope.datasets.alignment import align
from parcelscope.datasets.dataset import Dataset, ImageInfo, Sample
from parcelscope.datasets.files import DatasetError
from parcelscope.datasets.objects import Instance, Objects
from parcelscope.datasets.reading import read_dataset
from parcelscope.datasets.splitting.groups import group_numbers, regroup

__all__ = [
    "Dataset",
    "DatasetError",
    "ImageInfo",
    "Instance",
    "Objects",
    "Sample",
    "align",
    "group_numbers",
    "read_dataset",
    "regroup",
]
