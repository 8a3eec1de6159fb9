"""What the station keeps: tables, photos and the audit trail."""

from parcelscope.station.store.database import Database, next_number, now
from parcelscope.station.store.photos import PhotoStore, open_photos

__all__ = ["Database", "PhotoStore", "next_number", "now", "open_photos"]
