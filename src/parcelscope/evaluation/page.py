"""The HTML report of an evaluation: one file, which runs no script and fetches nothing."""

from dataclasses import dataclass

import numpy as np
from jinja2 import ChoiceLoader, PackageLoader

from parcelscope.evaluation import gallery, pictures, tables
from parcelscope.evaluation.figures import Evaluation
from parcelscope.evaluation.instances import InstanceMeasure
from parcelscope.evaluation.study import Study
from parcelscope.evaluation.weighted_ap import RECALLS
from parcelscope.report.pages import PAGES
from parcelscope.report.wording import visible

CHARTS = 12  # the classes with the most objects get one each

_PAGES = PAGES.overlay(
    loader=ChoiceLoader([PackageLoader("parcelscope.evaluation"), PackageLoader("parcelscope.report")])
)


@dataclass(frozen=True, slots=True)
class Curve:
    """Recall and interpolated precision, up to the last recall that was reached and no further."""

    style: str
    points: list[tuple[float, float]]


def render(template: str, **values: object) -> str:
    return visible(_PAGES.get_template(template).render(values))


def evaluation_page(study: Study, result: Evaluation) -> str:
    """Return the page as HTML text. `result` is `study.evaluation()`."""
    model, other = study.model, study.against
    measures = {"box": (model.box, other.box if other else None), "mask": (model.mask, other.mask if other else None)}
    cases = {
        kind: list(gallery.worst_matches(own.matches, own.coco.shape)) for kind, (own, _) in measures.items() if own
    }
    if model.semantic:
        cases["semantic"] = list(gallery.worst_maps(model.semantic))
    if result.agreement:
        cases["agreement"] = list(gallery.most_disputed(result.agreement, study.reference))
    return render(
        "evaluation.html",
        facts=tables.facts(result),
        tables=list(tables.tables(result)),
        charts={kind: charts(own, rival) for kind, (own, rival) in measures.items() if own},
        cases=cases,
        colours={"shared": pictures.SHARED, "missed": pictures.MISSED, "extra": pictures.EXTRA},
        compared=other is not None,
        notes=result.notes,
    )


def charts(measure: InstanceMeasure, rival: InstanceMeasure | None) -> dict[str, list[Curve]]:
    """For each class, its curves at IoU 0.5 and 0.75, and the other model's at 0.5."""
    reference = measure.coco.reference
    sizes = np.bincount(reference.objects.label[~reference.objects.crowd], minlength=len(reference.classes))
    lines = [("rival", rival, 0), ("strict", measure, 5), ("loose", measure, 0)]
    return {
        reference.classes[label]: [_curve(style, own, label, threshold) for style, own, threshold in lines if own]
        for label in np.argsort(-sizes, kind="stable")[:CHARTS].tolist()
        if sizes[label]
    }


def _curve(style: str, measure: InstanceMeasure, label: int, threshold: int) -> Curve:
    precision = measure.coco.precision[label, 0, threshold]
    return Curve(style, [(float(r), float(p)) for r, p in zip(RECALLS, precision, strict=True) if p > 0])
