"""Writing COCO results."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from parcelscope.datasets.dataset import Dataset
from parcelscope.datasets.files import DatasetError
from parcelscope.datasets.formats.coco_objects import Id, coco_fields
from parcelscope.datasets.names import NameIndex
from parcelscope.datasets.objects import Instance


class ResultWriter:
    """Makes rows that name their photo and class. With a `reference` they carry its ids, which other tools need."""

    def __init__(self, reference: Dataset | None = None) -> None:
        if reference is not None and reference.format != "COCO":
            raise DatasetError(reference.source, f"has no ids: it is {reference.format}, not COCO")
        self._images, self._class_ids = (reference.images, reference.class_ids) if reference else ((), {})
        self._index = NameIndex(image.name for image in self._images)

    def row(self, instance: Instance, photo: str, photo_number: int, class_number: int) -> dict[str, Any]:
        """Return one result. A photo or class that the reference lacks gets an id above all of the reference's."""
        matches = self._index.find_all(photo)
        image_id = self._images[matches[0]].id if len(matches) == 1 else self._first_free_image_id + photo_number
        class_id = self._class_ids.get(instance.label, _first_free(self._class_ids.values()) + class_number)
        names = {"file_name": photo, "category_name": instance.label}
        return {"image_id": image_id, "category_id": class_id, **names, **coco_fields(instance)}

    @cached_property
    def _first_free_image_id(self) -> int:
        return _first_free(image.id for image in self._images)


def _first_free(ids: Iterable[Id | None]) -> int:
    return max((given + 1 for given in ids if isinstance(given, int)), default=0)
