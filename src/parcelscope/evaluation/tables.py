"""An evaluation as tables of text, the same for the terminal and the HTML report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from parcelscope.evaluation.figures import Agreement, Evaluation, InstanceFigures, Interval, ModelFigures

_SIZES = ("small", "medium", "large")
_INSTANCE_NAMES = {
    "map_50_95": "mAP@[.5:.95]",
    "map_50": "mAP@.5",
    "map_75": "mAP@.75",
    **{f"map_{size}": f"mAP@[.5:.95], {size} objects" for size in _SIZES},
    "mar_cap": "mAR@[.5:.95]",
    "precision": "Precision",
    "recall": "Recall",
}
_SEMANTIC_NAMES = {
    "mean_iou": "Mean IoU",
    "mean_boundary_iou": "Mean boundary IoU",
    "pixel_accuracy": "Pixel accuracy",
    "baseline_accuracy": "Pixel accuracy of always background",
}
TITLES = {"box": "Boxes", "mask": "Instance masks", "semantic": "Semantic maps"}
_ERRORS = {
    "duplicate": "Duplicate of a matched object",
    "poor overlap": "Right class, poor overlap",
    "wrong class": "Wrong class, good overlap",
    "both": "Wrong class and poor overlap",
    "background": "On background",
    "missed": "Missed",
}
LISTED = 20  # disagreements in a table; the JSON has them all


@dataclass(frozen=True, slots=True)
class Table:
    """The first `words` columns hold text, and the others numbers. `about` is a key of `TITLES`, or "agreement"."""

    about: str
    title: str
    headings: list[str]
    rows: list[list[str]]
    caption: str = ""
    words: int = 1


def number(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"


def facts(result: Evaluation) -> dict[str, str]:
    """What was measured against what."""
    reference, settings = result.reference, result.settings
    sizes = f"{reference.format}; photos: {reference.images}, groups: {reference.groups}, objects: {reference.objects}"
    rule = "by score" if settings.matching == "score" else "optimally"
    lines = {
        "Reference": f"{reference.name} ({sizes})",
        "Labelling policy": reference.labelling_policy or "None given",
        "Predictions (A)" if result.against else "Predictions": result.predictions,
        "Against (B)": result.against and result.against.predictions,
        "Counts": result.box and f"Scores from {settings.min_score:g}, matched {rule} at IoU {settings.iou:g} or more",
        "Intervals": result.intervals and f"95%, from {settings.resamples} resamples of the groups",
    }
    return {name: text for name, text in lines.items() if isinstance(text, str)}


def tables(result: Evaluation) -> Iterator[Table]:
    for kind, figures in (("box", result.box), ("mask", result.mask)):
        if figures:
            yield _headline(result, kind, _INSTANCE_NAMES)
            yield _errors(kind, figures)
            yield _classes(kind, figures)
    if pixels := result.semantic:
        yield _headline(result, "semantic", _SEMANTIC_NAMES)
        rows = [
            [name, *map(number, (own.iou, own.boundary_iou, own.photo_iou)), str(own.photos_left_out)]
            for name, own in pixels.classes.items()
        ]
        left_out = f" Classes left out: {pixels.classes_left_out}. Ignored pixels: {pixels.ignored_pixels}."
        headings = ["Class", "IoU", "Boundary IoU", "IoU a photo", "Photos left out"]
        yield Table("semantic", "Semantic maps by class", headings, rows, pixels.empty_rule + left_out)
    if result.agreement:
        yield _disagreements(result.agreement)


def _headline(result: Evaluation, kind: str, names: dict[str, str]) -> Table:
    rows, models = [], [result, result.against] if result.against else [result]
    for key, name in names.items():
        values = [_figure(model, kind, key) for model in models]
        spans = [_span(model.intervals.get(f"{kind}.{key}"), ".3f") for model in models]
        rows.append([name, *(number(value) + span for value, span in zip(values, spans, strict=True))])
        if result.against:
            a, b = values
            span = _span(result.differences.get(f"{kind}.{key}"), "+.3f")
            rows[-1].append("none" if a is None or b is None else f"{a - b:+.3f}{span}")
    if not result.against:
        return Table(kind, TITLES[kind], ["Figure", "Value"], rows)
    caption = "Where the interval of a difference holds 0, these photos do not tell the two apart."
    return Table(kind, TITLES[kind], ["Figure", "A", "B", "A minus B"], rows, caption)


def _figure(model: ModelFigures, kind: str, key: str) -> float | None:
    figures = getattr(model, kind)
    return getattr(figures.counts if figures and key in ("precision", "recall") else figures, key, None)


def _span(interval: Interval | None, style: str) -> str:
    return f" ({interval.low:{style}} to {interval.high:{style}})" if interval else ""


def _errors(kind: str, figures: InstanceFigures) -> Table:
    costs = figures.error_costs
    rows = [[_ERRORS[key], str(n), *([number(costs[key])] if costs else [])] for key, n in figures.errors.items()]
    unscored = ", ".join(f"{name} {n}" for name, n in figures.false_positives_without_reference.items())
    caption = f"Matched: {figures.counts.true_positives}."
    caption += " A cost is the gain in mAP@.5 if that kind were fixed, at every score." if costs else ""
    caption += unscored and f" False positives that AP leaves out, in classes with no reference objects: {unscored}."
    return Table(kind, f"{TITLES[kind]}: errors", ["Kind", "Count", *(["Cost"] if costs else [])], rows, caption)


def _classes(kind: str, figures: InstanceFigures) -> Table:
    rows = [
        [
            name,
            str(own.counts.true_positives + own.counts.misses),
            *map(number, (own.ap_50_95, own.ap_50, own.counts.precision, own.counts.recall)),
        ]
        for name, own in figures.classes.items()
        if own.ap_50 is not None or own.counts.false_positives
    ]
    headings = ["Class", "Objects", "AP@[.5:.95]", "AP@.5", "Precision", "Recall"]
    return Table(kind, f"{TITLES[kind]} by class", headings, rows)


def _disagreements(agreement: Agreement) -> Table:
    rows = [
        [one.image, one.kind, one.reference_class or "", one.second_class or "", number(one.iou)]
        for one in agreement.disagreements[:LISTED]
    ]
    kinds = Counter(one.kind for one in agreement.disagreements)
    caption = (
        f"Objects agreed on, by {agreement.shape}: {agreement.agreed} of {agreement.agreed + kinds.total()}. "
        + "".join(f"{kind.capitalize()}: {n}. " for kind, n in kinds.most_common())
        + ("The JSON lists them all. " if kinds.total() > LISTED else "")
        + "Either side may be the wrong one."
    )
    headings = ["Photo", "Disagreement", "Reference", "Second", "IoU"]
    return Table("agreement", f"Where {agreement.second} disagrees", headings, rows, caption, words=4)
