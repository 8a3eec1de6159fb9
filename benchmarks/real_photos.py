"""Measure a model on labelled real photos, with the calibration cross-validated by group.

    python benchmarks/real_photos.py PHOTOS SCORER [--model DIR] [--fit] [--stress] [--plot FILE] [--resamples N]

PHOTOS holds labels.json and a folder for each set; SCORER is that collection's score.py.
"""

import argparse
import json
import runpy
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from degrade import DEGRADATIONS
from PIL import Image, ImageDraw
from scipy.stats import binomtest
from sklearn.model_selection import StratifiedGroupKFold

from parcelscope.batch import map_in_order
from parcelscope.decision import Calibration
from parcelscope.evaluation.reliability import reliability
from parcelscope.perception import Model
from parcelscope.perception.outputs import KINDS
from parcelscope.photo import read_photo
from parcelscope.pipeline import Inspector

FITTED_ON = ("intact", "minor", "severe")
FOLDS = 5


@dataclass
class Replay:
    """A model that answers with what it saw before, so that each fold does not look again."""

    version: str
    seen: object

    def perceive(self, photo):
        return self.seen


def rate(flags):
    flags = list(flags)
    if not flags:
        return "not measured"
    low, high = binomtest(sum(flags), len(flags)).proportion_ci()
    return f"{np.mean(flags):.3f} ({sum(flags)}/{len(flags)}; {low:.3f} to {high:.3f})"


def top_score(case):
    return max((parcel.damage_score for parcel in case["seen"].parcels), default=0.0)


def fit(cases, version):
    counts = Counter(case["condition"] for case in cases)
    kinds = ", ".join(f"{counts[condition]} {condition}" for condition in FITTED_ON)
    return Calibration.fit(
        [top_score(case) for case in cases],
        [case["condition"] == "severe" for case in cases],
        model_version=version,
        measured_on=f"{len(cases)} model-labelled real photos from the web ({kinds})",
    )


def calibrate_out_of_fold(cases, version):
    """Give each case a calibration that never saw its group. Returns the cases fitted on, and the fit to them all."""
    fitting = [
        case for case in cases if case["set"] == "web" and case["condition"] in FITTED_ON and case["seen"].parcels
    ]
    whole, by_group = fit(fitting, version), {}
    severe, groups = [case["condition"] == "severe" for case in fitting], [case["group"] for case in fitting]
    for train, test in StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(fitting, severe, groups):
        by_group |= dict.fromkeys((groups[index] for index in test), fit([fitting[index] for index in train], version))
    for case in cases:
        case["calibration"] = by_group.get(case["group"], whole)
        record = Inspector(Replay(version, case["seen"]), case["calibration"]).inspect(case["path"])
        case["photo"], case["action"] = json.loads(record.photos[0].model_dump_json()), record.recommendation.action
    return fitting, whole


def resampled(cases, count):
    rng, groups = np.random.default_rng(0), {}
    for case in cases:
        groups.setdefault(case["group"], []).append(case)
    members = list(groups.values())
    return (
        [case for index in rng.integers(len(members), size=len(members)) for case in members[index]]
        for _ in range(count)
    )


def report_sets(cases, scorer, resamples):
    for name in sorted({case["set"] for case in cases}):
        chosen = [case for case in cases if case["set"] == name]
        draws = [scorer(sample) for sample in resampled(chosen, resamples)]
        for figure, value in scorer(chosen).items():
            if figure.endswith("_released"):
                value = rate(case["action"] == "release" for case in chosen if figure.startswith(case["condition"]))
            elif figure != "photos" and draws:
                low, high = np.percentile([draw[figure] for draw in draws if figure in draw], [2.5, 97.5])
                value = f"{value} ({low:.3f} to {high:.3f})"
            print(name, figure, value)
    single = np.mean([case["action"] == "release" for case in cases if case["condition"] == "intact"])
    print(f"intact released with six independent views: {single**6:.3f}, from {single:.3f} for one")


def report_kinds(cases):
    """Photo by photo, since the labels give a photo's kinds and not each region's."""
    pairs = [
        ({region.kind for parcel in case["seen"].parcels for region in parcel.damage}, set(case["kinds"]))
        for case in cases
        if case.get("kinds")
    ]
    print("kinds right:", rate(kind in truth for named, truth in pairs for kind in named - {"other"}))
    print("kinds given as other:", rate(kind == "other" for named, _ in pairs for kind in named))
    for kind in KINDS:
        precision = rate(kind in truth for named, truth in pairs if kind in named)
        print(f"{kind}: precision {precision}, recall {rate(kind in named for named, truth in pairs if kind in truth)}")
        released = rate(case["action"] == "release" for case in cases if kind in (case.get("kinds") or ()))
        print(f"{kind}: released {released}")


def report_calibration(cases, plot):
    for case in cases:  # at the sample's own base rate, which is the only one that these photos can check
        case["p"] = case["calibration"].probability(top_score(case), case["calibration"].base_rate)

    def brier(sample):
        return np.mean([(case["p"] - (case["condition"] == "severe")) ** 2 for case in sample])

    share = np.mean([case["condition"] == "severe" for case in cases])
    low, high = np.percentile([brier(sample) for sample in resampled(cases, 2000)], [2.5, 97.5])
    print(
        f"Brier {brier(cases):.3f} ({low:.3f} to {high:.3f}); always saying {share:.2f} gives {share * (1 - share):.3f}"
    )
    if plot:
        draw_reliability(np.array([(case["p"], case["condition"] == "severe") for case in cases])).save(plot)


def draw_reliability(pairs):
    picture = Image.new("RGB", (1000, 1000), "white")
    pen = ImageDraw.Draw(picture)

    def at(x, y):
        return 140 + 800 * x, 860 - 800 * y

    for tick in np.linspace(0, 1, 6):
        pen.line([at(tick, 0), at(tick, 1)], "#e3e3e3", 2)
        pen.line([at(0, tick), at(1, tick)], "#e3e3e3", 2)
        pen.text(at(tick, -0.04), f"{tick:.1f}", "black", anchor="mm", font_size=26)
        pen.text(at(-0.06, tick), f"{tick:.1f}", "black", anchor="mm", font_size=26)
    pen.line([at(0, 0), at(1, 1)], "grey", 3)
    pen.text(at(0.5, -0.11), "Predicted probability, out of fold", "black", anchor="mm", font_size=30)
    pen.text(at(-0.08, 1.045), "Share that was severe, with its 95% interval", "black", anchor="lm", font_size=30)
    for group in (group for group in reliability(*pairs.T, bins=5) if group.count):
        x, y = group.predicted, group.observed
        low, high = binomtest(round(y * group.count), group.count).proportion_ci()
        pen.line([at(x, low), at(x, high)], "#1f5fa8", 4)
        pen.circle(at(x, y), 11, "#1f5fa8")
        pen.text(at(x + 0.02, np.clip(y, 0.03, 0.97)), f"n={group.count}", "#1f5fa8", anchor="lm", font_size=26)
    return picture.reduce(2)


def report_stress(cases, model):
    severe = [case for case in cases if case["condition"] == "severe"]
    for name, degrade in DEGRADATIONS.items():

        def outcome(case, degrade=degrade):
            photo = degrade(Image.open(case["path"]).convert("RGB"), case)
            return photo and Inspector(model, case["calibration"]).inspect(photo)

        records = list(filter(None, map_in_order(outcome, severe)))
        released = rate(record.recommendation.action == "release" for record in records)
        print(f"{name}: released {released}, no probability {sum(r.assessment.p_severe is None for r in records)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("scorer")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--sets", nargs="+", default=["web", "doorstep", "conveyor", "floor"])
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--fit", action="store_true", help="write the calibration, fitted to all folds, to the model")
    parser.add_argument("--stress", action="store_true", help="degrade the severe photos too")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()

    model = Model.load(options.model)
    labels = json.loads((options.photos / "labels.json").read_text())
    cases = [{**label, "path": options.photos / label["set"] / "images" / label["name"]} for label in labels]
    cases = [case for case in cases if case["set"] in options.sets]
    for case, seen in zip(
        cases, map_in_order(lambda case: model.perceive(read_photo(case["path"])), cases), strict=True
    ):
        case["seen"] = seen
    fitting, whole = calibrate_out_of_fold(cases, model.version)
    if options.fit:
        whole.save(model.folder)
    report_sets(cases, runpy.run_path(options.scorer)["score_set"], options.resamples)
    report_kinds(cases)
    report_calibration(fitting, options.plot)
    if options.stress:
        report_stress(cases, model)


if __name__ == "__main__":
    main()
