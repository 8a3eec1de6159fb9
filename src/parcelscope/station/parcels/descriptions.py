"""A scan in a few words, the same on the pages and in the evidence."""

from parcelscope.station.parcels.cases import Case


def name_of(case: Case) -> str:
    """What to call a scan: its tracking number, or else its own number. File names from phones are often all alike."""
    return case.tracking_number or f"Scan {case.number} ({case.photos[0].name})"


def packaging_of(case: Case) -> str:
    """What the model took the judged parcels for, such as "Carton". Empty if the record does not say."""
    kinds = [parcel.packaging for photo in case.photos for parcel in photo.subjects if parcel.packaging]
    words = ["other packaging" if kind == "other" else kind for kind in dict.fromkeys(kinds)]
    return ", ".join(words).capitalize()
