import json
from dataclasses import astuple

import numpy as np
import pytest
from fakes import filled
from labelled import SHARED, coco, dataset, result, thing, write
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from parcelscope.datasets import Dataset, DatasetError, read_dataset
from parcelscope.evaluation import Settings, Study
from parcelscope.evaluation.bootstrap import intervals
from parcelscope.evaluation.page import charts
from parcelscope.geometry import Box

A, B = (0, 0, 40, 40), (100, 0, 140, 40)


def evaluate(reference, predictions, **settings):
    return Study.of(reference, predictions, Settings(**settings)).evaluation()


def study_of(reference, predictions, **settings):
    labels = read_dataset(reference)
    return Study.of(labels, read_dataset(predictions, labels), Settings(**settings))


def twelve(figures):
    return [-1 if value is None else value for value in astuple(figures)[:12]]


def generated(folder, seed, keys=("bbox", "segmentation")):
    """Crowds, tied scores, every size, wrong classes and photos with nothing."""
    random, labels, results = np.random.default_rng(seed), [], []

    def shape(image, label, xywh):
        x, y, width, height = xywh.clip(min=1).tolist()
        mask = filled(Box(x, y, x + width, y + height))
        return {"image_id": image, "category_id": label, "bbox": [x, y, width, height], "segmentation": mask.rle}, mask

    for _ in range(30):
        image, label = int(random.integers(1, 11)), int(random.integers(1, 4))
        xywh = random.integers((0, 0, 5, 5), (80, 20, 150, 100))
        row, mask = shape(image, label, xywh)
        labels.append(row | {"area": mask.area, "iscrowd": int(random.random() < 0.1)})
        for _ in range(random.integers(4)):
            guess = (image, label) if random.random() < 0.7 else random.integers(1, (13, 5)).tolist()
            row, _ = shape(*guess, xywh + random.integers(-6, 7, 4))
            results.append({key: row[key] for key in ("image_id", "category_id", *keys)})
            results[-1]["score"] = round(random.random(), 1)
    reference = coco(*labels, names=[f"{n}.jpg" for n in range(12)], classes="abcd") | {"info": {}}
    return write(folder / "reference.json", reference), write(folder / "results.json", results)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")
@pytest.mark.parametrize(("shape", "kind"), [("box", "bbox"), ("mask", "segm")])
def test_cocos_own_example(shape, kind):
    folder = SHARED / "data/metrics/coco100"
    figures = getattr(study_of(folder / "reference.json", folder / f"{kind}-predictions.json").evaluation(), shape)
    assert twelve(figures) == pytest.approx(json.loads((folder / "expected.json").read_text())[kind], abs=1e-12)


@pytest.mark.parametrize("keys", [("bbox", "segmentation"), ("segmentation",)])
@pytest.mark.parametrize("seed", range(4))
def test_figures_and_counts_equal_those_of_pycocotools(tmp_path, seed, keys):
    reference, results = generated(tmp_path, seed, keys)
    ours = study_of(reference, results, min_score=0).evaluation()
    for figures, kind in ((ours.box, "bbox"), (ours.mask, "segm")):
        labels = COCO(reference)
        oracle = COCOeval(labels, labels.loadRes(str(results)), kind)
        oracle.evaluate(), oracle.accumulate(), oracle.summarize()
        assert twelve(figures) == pytest.approx(oracle.stats, abs=1e-12)
        cells = [cell for cell in oracle.evalImgs if cell and cell["aRng"] == [0, 1e10]]
        matched = np.concatenate([cell["dtMatches"][0][~cell["dtIgnore"][0].astype(bool)] > 0 for cell in cells])
        assert (figures.counts.true_positives, figures.counts.false_positives) == (matched.sum(), (~matched).sum())


def test_ids_and_the_order_of_photos_never_change_a_score(tmp_path):
    reference, results = generated(tmp_path, 0)
    before = study_of(reference, results).evaluation()
    labels, rows = json.loads(reference.read_text()), json.loads(results.read_text())
    labels["images"].reverse()
    for number, annotation in enumerate(labels["annotations"]):
        annotation["id"] = number
    for holder, key in [(one, "id") for one in labels["images"]] + [
        (r, "image_id") for r in labels["annotations"] + rows
    ]:
        holder[key] = f"photo-{99 - holder[key]}"
    after = study_of(write(reference, labels), write(results, rows)).evaluation()
    assert (after.box, after.mask) == (before.box, before.mask)


@pytest.mark.parametrize("seed", range(3))
def test_a_weight_counts_as_that_many_copies_of_a_photo(tmp_path, seed):
    reference, results = generated(tmp_path, seed)
    rows = [row | {"score": row["score"] + n / 1e4} for n, row in enumerate(json.loads(results.read_text()))]
    study = study_of(reference, write(results, rows))
    weights = np.random.default_rng(seed).integers(0, 4, 12)

    def copies(source: Dataset):
        photos = [sample.instances for sample, n in zip(source, weights, strict=True) for _ in range(n)]
        return dataset(*photos, classes=source.classes)

    direct = evaluate(copies(study.reference), copies(study.model.predictions)).box
    weighted = {name: values[0] for name, values in study.model.box.resample(weights[None] * 1.0).items()}
    expected = (direct.map_50_95, direct.map_50, direct.counts.precision, direct.counts.recall)
    assert tuple(weighted.values()) == pytest.approx(expected)


def test_no_predictions_score_zero():
    found = evaluate(dataset([thing(A, masked=True)]), dataset([]), resamples=10, error_costs=True)
    assert (found.box.map_50, found.mask.map_50_95, found.box.map_large) == (0, 0, None)
    assert astuple(found.box.counts) == (0, 0, 1, None, 0)


def test_each_kind_of_error_is_counted():
    reference = dataset([thing(A), thing(B, label="wet")], [])
    predictions = [
        thing(A, 0.9),
        thing(A, 0.8),
        thing((0, 0, 40, 10), 0.7),
        thing(B, 0.7),
        thing((100, 0, 140, 10), 0.6),
    ]
    found = evaluate(reference, dataset([*predictions, thing(B, 0.4, "wet")], [thing(A, 0.5)]), error_costs=True).box
    assert found.errors == dict.fromkeys(
        ["duplicate", "poor overlap", "wrong class", "both", "background", "missed"], 1
    )
    assert (astuple(found.counts), found.map_50) == ((1, 5, 1, 1 / 6, 0.5), pytest.approx(1))
    assert found.error_costs.keys() == found.errors.keys()


def test_false_positives_in_a_class_with_no_objects_stand_beside_ap():
    found = evaluate(dataset([thing(A)]), dataset([thing(A, 0.6), thing(B, 0.9, "hole")])).box
    assert (found.map_50_95, found.classes["hole"].ap_50) == (pytest.approx(1), None)
    assert found.false_positives_without_reference == {"hole": 1}


def test_optimal_matching_finds_the_pair_that_greed_loses():
    reference = dataset([thing((0, 0, 40, 40)), thing((16, 0, 56, 40))])
    predictions = dataset([thing((6, 0, 46, 40), 0.9), thing((0, 0, 36, 40), 0.8)])
    found = [evaluate(reference, predictions, matching=rule).box.counts.true_positives for rule in ("score", "optimal")]
    assert found == [1, 2]


def test_a_raised_cap_is_honoured():
    boxes = [(x, y, x + 8, y + 8) for x in range(0, 150, 10) for y in range(0, 100, 10)]
    reference, predictions = dataset(map(thing, boxes)), dataset([thing(box, 0.9) for box in boxes])
    capped, raised = evaluate(reference, predictions), evaluate(reference, predictions, max_detections=300)
    assert (capped.box.mar_cap, raised.box.mar_cap, raised.box.map_50_95) == pytest.approx((2 / 3, 1, 1))
    assert (capped.notes[0].endswith("(--max-detections): 50"), raised.notes, raised.box.map_large) == (True, [], None)


def test_a_curve_ends_at_the_last_recall():
    study = Study.of(dataset([thing(A), thing(B)]), dataset([thing(A, 0.9)]))
    assert charts(study.model.box, None)["parcel"][-1].points[-1] == pytest.approx((0.5, 1))
    assert study.evaluation().box.map_50 == pytest.approx(51 / 101)


def test_a_label_that_is_only_a_box_is_left_out_of_the_mask_figures():
    found = evaluate(
        dataset([thing(A, masked=True), thing(B)]), dataset([thing(box, 0.9, masked=True) for box in (A, B)])
    )
    assert (found.box.counts.true_positives, astuple(found.mask.counts)) == (2, (1, 0, 0, 1, 1))


def test_intervals_follow_groups_and_a_difference_is_paired():
    good, poor = dataset(*[[thing(A, 0.9)]] * 20, *[[]] * 20), dataset(*[[thing(A, 0.9)]] * 12, *[[]] * 28)

    def measured(groups, other):
        reference = dataset(*[[thing(A)]] * 40, groups=groups)
        return Study.of(reference, good, Settings(resamples=300), against=other).evaluation()

    alone, grouped = measured(None, poor), measured([f"g{n // 10}" for n in range(40)], good)
    assert astuple(alone.intervals["box.recall"]) == pytest.approx((0.5, 0.35, 0.65), abs=0.04)
    assert astuple(alone.differences["box.recall"]) == pytest.approx((0.2, 0.08, 0.32), abs=0.04)
    assert astuple(grouped.intervals["box.recall"]) == pytest.approx((0.5, 0, 1))
    assert astuple(grouped.differences["box.map_50_95"]) == (0, 0, 0)
    assert "too few independent groups" in grouped.notes[0]


def test_an_interval_holds_its_figure_even_if_the_resamples_are_biased():
    (interval,) = intervals({"ap": np.array([0.5, *np.linspace(0.6, 0.7, 101)])}).values()
    assert astuple(interval) == pytest.approx((0.5, 0.4525, 0.5475))


def test_two_peoples_labels_disagree_the_same_either_way_round():
    first = dataset([thing(A), thing(B)], [thing(A), thing(B)])
    second = dataset([thing(A), thing(B, label="wet")], [thing((0, 0, 40, 10))])
    one, other = evaluate(first, second).agreement, evaluate(second, first).agreement
    assert [(d.image, d.kind, d.iou) for d in one.disagreements] == [
        ("0.jpg", "class", 1),
        ("1.jpg", "outline", 0.25),
        ("1.jpg", "only in reference", None),
    ]
    assert (one.share, other.share, other.disagreements[-1].kind) == (0.25, 0.25, "only in second")


def test_a_missing_score_or_a_foreign_class_list_is_refused(tmp_path):
    unscored = {key: value for key, value in result().items() if key != "score"}
    with pytest.raises(DatasetError, match=r"b.json, object 1.*no finite score"):
        study_of(write(tmp_path / "a.json", coco({})), write(tmp_path / "b.json", [result(), unscored]))
    boxes = dataset([thing(A, 0.9, "box")], classes=())
    with pytest.raises(DatasetError, match="--map 'box=parcel'"):
        evaluate(dataset([thing(A)]), boxes)
    assert Study.of(dataset([thing(A)]), boxes, renamed={"box": "parcel"}).evaluation().box.counts.recall == 1
