"""Measure a model on labelled real photos, with the calibration cross-validated by group.

    python benchmarks/real_photos.py PHOTOS SCORER [--model DIR] [--fit] [--stress] [--steadiness] [--plot FILE]

PHOTOS holds labels.json and a folder for each set; SCORER is that collection's score.py.
"""

import argparse
import json
import runpy
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from degrade import DEGRADATIONS, HARMLESS
from PIL import Image, ImageDraw, ImageOps
from scipy.special import logit
from scipy.stats import binomtest
from sklearn.model_selection import StratifiedGroupKFold

from parcelscope.batch import map_in_order
from parcelscope.decision import Calibration
from parcelscope.evaluation.reliability import reliability
from parcelscope.perception import Model
from parcelscope.perception.files import ModelFolder
from parcelscope.perception.outputs import KINDS
from parcelscope.perception.runtime.cache import runnable
from parcelscope.perception.runtime.network import Session
from parcelscope.photo import read_photo
from parcelscope.pipeline import Inspector

FITTED_ON = ("intact", "minor", "severe", "open")
COUNTED_SEVERE = ("severe", "open")  # the examiner ranks an unsealed carton as severe, and neither may be released
FIELD = ("phone", "views", "mixed")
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
        [case["condition"] in COUNTED_SEVERE for case in cases],
        model_version=version,
        measured_on=f"{len(cases)} model-labelled real photos ({kinds}, counted as severe)",
    )


def calibrate_out_of_fold(cases, version):
    """Give each case a calibration that never saw its group. Returns the cases fitted on, and the fit to them all."""
    judged = [case for case in cases if case["set"] in ("web", *FIELD) and case["seen"].parcels]
    fitting = [case for case in judged if case["condition"] in FITTED_ON]
    whole, by_group = fit(fitting, version), {}
    severe, groups = [case["condition"] == "severe" for case in fitting], [case["group"] for case in fitting]
    for train, test in StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(fitting, severe, groups):
        by_group |= dict.fromkeys((groups[index] for index in test), fit([fitting[index] for index in train], version))
    for case in cases:
        case["calibration"] = by_group.get(case["group"], whole)
        record = Inspector(Replay(version, case["seen"]), case["calibration"]).inspect(case["path"])
        case["record"], case["action"] = record.photos[0], record.recommendation.action
        case["photo"] = json.loads(case["record"].model_dump_json())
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
    sets = {"field": [case for case in cases if case["set"] in FIELD]}
    for case in cases:
        sets.setdefault(case["set"], []).append(case)
    for name, chosen in sets.items():
        draws = [scorer(sample) for sample in resampled(chosen, resamples)]
        for figure, value in scorer(chosen).items():
            counted = [case for case in chosen if figure == f"{case['condition']}_released"]
            if counted:
                value = rate(case["action"] == "release" for case in counted)
            elif figure != "photos" and draws:
                low, high = np.percentile([draw[figure] for draw in draws if figure in draw], [2.5, 97.5])
                value = f"{value} ({low:.3f} to {high:.3f})"
            print(name, figure, value)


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
        return np.mean([(case["p"] - (case["condition"] in COUNTED_SEVERE)) ** 2 for case in sample])

    share = np.mean([case["condition"] in COUNTED_SEVERE for case in cases])
    low, high = np.percentile([brier(sample) for sample in resampled(cases, 2000)], [2.5, 97.5])
    print(
        f"Brier {brier(cases):.3f} ({low:.3f} to {high:.3f}); always saying {share:.2f} gives {share * (1 - share):.3f}"
    )
    if plot:
        draw_reliability(np.array([(case["p"], case["condition"] in COUNTED_SEVERE) for case in cases])).save(plot)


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
    pen.text(at(-0.08, 1.045), "Share severe or open, with its 95% interval", "black", anchor="lm", font_size=30)
    for group in (group for group in reliability(*pairs.T, bins=5) if group.count):
        x, y = group.predicted, group.observed
        low, high = binomtest(round(y * group.count), group.count).proportion_ci()
        pen.line([at(x, low), at(x, high)], "#1f5fa8", 4)
        pen.circle(at(x, y), 11, "#1f5fa8")
        pen.text(at(x + 0.02, np.clip(y, 0.03, 0.97)), f"n={group.count}", "#1f5fa8", anchor="lm", font_size=26)
    return picture.reduce(2)


def upright(case):
    return ImageOps.exif_transpose(Image.open(case["path"])).convert("RGB")


def report_packaging(cases):
    labelled = [case for case in cases if case.get("packaging") and case["seen"].parcels]
    mailers = [case for case in labelled if case["packaging"] == "mailer"]
    print("severities of intact mailers:", np.sort(logit([top_score(case) for case in mailers])).round(1))
    print("packaging right:", rate(case["seen"].parcels[0].packaging == case["packaging"] for case in labelled))


def report_views(cases, version):
    """Each parcel's six views as one scan, and the same with one view swapped for each severe photo."""

    def released(views):
        inspector = Inspector(Replay(version, None), views[0]["calibration"])
        scan = inspector.conclude([view["record"] for view in views], inspector.assessor())
        return scan.recommendation.action == "release"

    severe = [case for case in cases if case["condition"] == "severe" and case["set"] in ("web", *FIELD)]
    scans = {}
    for case in cases:
        if case["set"] == "views":
            scans.setdefault(case["group"], []).append(case)
    print("six views, released:", rate(map(released, scans.values())))
    swapped = [(views[1:], wreck) for views in scans.values() for wreck in severe]
    print("with one severe view:", rate(released([wreck, *views]) for views, wreck in swapped))


def report_steadiness(cases, model):
    """How often release flips on the field photos after a change that should not matter."""
    field = [case for case in cases if case["set"] in FIELD]
    unquantised = replace(model, network=Session(runnable(ModelFolder.read(model.folder), quantised=False)))
    trials = {name: (model, change) for name, change in HARMLESS.items()} | {"float32": (unquantised, None)}
    for name, (judge, change) in trials.items():

        def flips(case, judge=judge, change=change):
            photo = change(upright(case)) if change else case["path"]
            action = Inspector(judge, case["calibration"]).inspect(photo).recommendation.action
            return (action == "release") != (case["action"] == "release")

        print(f"{name}: release flips on {rate(map_in_order(flips, field))}")


def report_stress(cases, model):
    severe = [case for case in cases if case["condition"] == "severe" and case["set"] in ("web", *FIELD)]
    for name, degrade in DEGRADATIONS.items():

        def outcome(case, degrade=degrade):
            photo = degrade(upright(case), case)
            return photo and Inspector(model, case["calibration"]).inspect(photo)

        records = list(filter(None, map_in_order(outcome, severe)))
        released = rate(record.recommendation.action == "release" for record in records)
        print(f"{name}: released {released}, no probability {sum(r.assessment.p_severe is None for r in records)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("scorer")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--sets", nargs="+", help="default: all")
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--fit", action="store_true", help="write the calibration, fitted to all folds, to the model")
    parser.add_argument("--stress", action="store_true", help="degrade the severe photos too")
    parser.add_argument("--steadiness", action="store_true", help="mirror, resize and save the field photos again")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()

    model = Model.load(options.model)
    labels = json.loads((options.photos / "labels.json").read_text())
    cases = [{**label, "path": options.photos / label["set"] / "images" / label["name"]} for label in labels]
    cases = [case for case in cases if not options.sets or case["set"] in options.sets]
    seen = map_in_order(lambda case: model.perceive(read_photo(case["path"])), cases)
    cases = [case | {"seen": perception} for case, perception in zip(cases, seen, strict=True)]
    fitting, whole = calibrate_out_of_fold(cases, model.version)
    if options.fit:
        whole.save(model.folder)
    report_sets(cases, runpy.run_path(options.scorer)["score_set"], options.resamples)
    report_kinds(cases)
    report_packaging(cases)
    report_views(cases, model.version)
    report_calibration(fitting, options.plot)
    if options.steadiness:
        report_steadiness(cases, model)
    if options.stress:
        report_stress(cases, model)


if __name__ == "__main__":
    main()
