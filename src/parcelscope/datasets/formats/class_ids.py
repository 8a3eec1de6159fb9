"""Working out which class each `category_id` in COCO results stands for.

Tools disagree. COCO's own use the reference's ids. YOLOv5 counts the classes from 0, as Ultralytics did before
December 2024. Later Ultralytics versions count from 1. A wrong guess shifts every class, and silently lowers the score.
"""

from collections.abc import Sequence

from parcelscope.datasets.dataset import Dataset

Numbering = dict[str, str]  # class names by id. Ids are held as text, because 7 and "7" are one id


def class_numbering(used: set[str], like: Dataset, uses_image_ids: bool, first_class_id: int | None) -> Numbering:
    """Return the only numbering of the reference's classes that explains the `used` ids.

    Args:
        used: The ids in the results.
        like: The reference.
        uses_image_ids: Whether the results use the reference's own image ids, and so were made with that file at hand.
        first_class_id: The id of the first class, if the user has stated it.

    Raises:
        ValueError: If the ids could be read in more than one way.
    """
    # An id of 0 overrules the user, so that one option serves two models that count differently.
    if first_class_id == 0 or (first_class_id == 1 and "0" not in used):
        return _counted(like.classes, first_class_id)
    own = {str(class_id): name for name, class_id in like.class_ids.items()}
    from_0, from_1 = _counted(like.classes, 0), _counted(like.classes, 1)
    if not used or not all(class_id.isdecimal() for class_id in used):
        return own or from_0

    if own and uses_image_ids:
        # An unknown id is usually a class that the reference lacks. But it is suspect if a shift by one explains it.
        shifted = from_1 if own == from_0 else from_0
        partly_known = used - own.keys() and used & own.keys()
        if partly_known and own in (from_0, from_1) and used <= shifted.keys():
            raise ValueError(_ambiguity(used, own, shifted))
        return own

    candidates = [own or from_0, from_1]
    if own and "0" in used:
        candidates.append(from_0)
    fitting = [numbering for numbering in candidates if used <= numbering.keys()]
    for other in fitting[1:]:
        if any(fitting[0][class_id] != other[class_id] for class_id in used):
            raise ValueError(_ambiguity(used, fitting[0], other))
    if fitting:
        return fitting[0]
    # The model knows more classes than the reference does.
    if not own and "0" not in used and used & from_1.keys():
        raise ValueError(_ambiguity(used, from_0, from_1))
    return own or from_0


def _counted(classes: Sequence[str], first: int) -> Numbering:
    return {str(number): name for number, name in enumerate(classes, start=first)}


def _ambiguity(used: set[str], first: Numbering, second: Numbering) -> str:
    example = min((class_id for class_id in used if first.get(class_id) != second.get(class_id)), key=int)
    meanings = [f"'{numbering[example]}'" if example in numbering else "another class" for numbering in (first, second)]
    return (
        f"its classes could be counted from 0 or from 1, so the category_id {example} is {' or '.join(meanings)}. "
        "Say which with --first-class-id 0 (YOLOv5, and Ultralytics before December 2024) "
        "or --first-class-id 1 (later Ultralytics), or give each row a category_name"
    )
