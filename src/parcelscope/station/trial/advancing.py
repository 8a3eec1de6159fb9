"""The station's own part of a trial: it calibrates, and later validates, once it has the scans for that.

Both work from the stored records, so the proof is about what the station really recommended. Each step can be
repeated, so a restart, or a second station doing the same work, does no harm.
"""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from parcelscope.datasets import ImageInfo, Instance, Sample
from parcelscope.decision import Policy, recommend
from parcelscope.evaluation.validation import stress
from parcelscope.evaluation.validation.calibrating import fit_calibration
from parcelscope.evaluation.validation.lineage import Lineage
from parcelscope.evaluation.validation.queueing import Staffing
from parcelscope.evaluation.validation.record import Validation
from parcelscope.evaluation.validation.scans import Scan, Selection
from parcelscope.evaluation.validation.trials import Trial
from parcelscope.evaluation.validation.validating import Validator
from parcelscope.perception.files import SHIPPED, ModelFolder
from parcelscope.record import Inspection
from parcelscope.report import template_report
from parcelscope.station.automation.approval import file_validation
from parcelscope.station.errors import ConflictError
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.pictures import original
from parcelscope.station.parcels.shapes import final_shapes
from parcelscope.station.runtime import activation, models
from parcelscope.station.runtime.instance import TRIAL, Station
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.runtime.trial_state import TrialState, begin_stage, end_trial, running_trial
from parcelscope.station.trial.evidence import SEEN_BEFORE, Entry, Evidence, cases_in_batches, gather
from parcelscope.station.trial.progress import progress, progress_of


def advance_trial(station: Station) -> None:
    """Take the running trial's next step, if it is ready for one."""
    with station.database.read() as db:
        trial = running_trial(db)
        if trial is None:
            return
        policy = policy_in_force(db)
        evidence = gather(db, trial, policy)
    activation.follow_active(station)
    if (station.model_id, station.inspector.model.version) != (trial.model_id, trial.model):
        _end(station, trial, "The model changed.")
    elif progress_of(evidence, trial, policy).ready:
        step = _calibrate if trial.stage == "calibrating" else _validate
        try:
            step(station, trial, policy, evidence)
        except ConflictError as refusal:  # any other failure may pass, and must not cost the site its evidence
            _end(station, trial, str(refusal))


def _end(station: Station, trial: TrialState, cause: str) -> None:
    with station.database.write() as db:
        if running_trial(db) == trial:
            end_trial(db, TRIAL, cause)


def _calibrate(station: Station, trial: TrialState, policy: Policy, evidence: Evidence) -> None:
    """Add a calibrated copy of the model, activate it, and begin the proof with the next scan."""
    entries = [entry for entry in evidence.counted if entry.assessable]
    trials = [_as_trial(entry, case, policy) for entry, case in _with_cases(station, entries)]
    try:
        fitted = fit_calibration(trials, trial.model, _name(trial))
    except ValueError as error:
        raise ConflictError(f"The model could not be calibrated: {error}. Adapt it first.") from error
    with tempfile.TemporaryDirectory() as scratch, activation.unpacked(station, trial.model_id) as source:
        folder = Path(scratch, f"Calibrated in {_name(trial)}")
        ModelFolder.read(source or SHIPPED).copy(folder)
        fitted.save(folder)
        calibrated = models.add_model(station, TRIAL, folder)

    def begin_proof(db: sa.Connection) -> None:
        if running_trial(db) != trial or models.active_id(db) != trial.model_id:
            raise ConflictError("The model changed.")
        changes = {"stage": "proving", "model_id": calibrated.id, "calibration": fitted.version}
        begin_stage(db, TRIAL, **trial.model_dump() | changes)

    activation.activate(station, TRIAL, calibrated.id, along_with=begin_proof)


def _validate(station: Station, trial: TrialState, policy: Policy, evidence: Evidence) -> None:
    record = _measure(station, trial, policy, evidence)
    with station.database.write() as db:
        if running_trial(db) != trial or policy_in_force(db) != policy:
            return
        latest = progress(db, trial)  # a finding may have been corrected during the stress tests
        if not latest.ready or latest.promise is None or latest.promise.counts[0] != record.promise.counts[0]:
            return
        file_validation(db, TRIAL, record)
        end_trial(db, TRIAL, None if record.passed else " ".join(record.faults))


def _measure(station: Station, trial: TrialState, policy: Policy, evidence: Evidence) -> Validation:
    cases = _with_cases(station, evidence.counted)
    with_photos = [(entry, case) for entry, case in cases if all(map(case.can_show, case.photos))]
    severe = [case.id for entry, case in with_photos if entry.severe]
    released = [case.id for entry, case in with_photos if entry.released and not entry.severe]
    for_stress = {*severe[-stress.CASES :], *released[-stress.CASES :]}
    with tempfile.TemporaryDirectory() as scratch, activation.unpacked(station, trial.model_id) as folder:
        trials = [
            _as_trial(entry, case, policy, _write_photos(station, case, Path(scratch)) if case.id in for_stress else ())
            for entry, case in cases
        ]
        left_out = dict(evidence.left_out)
        leaked = {"training or calibration": left_out.pop(SEEN_BEFORE, 0)}
        selection = Selection(Path(_name(trial)), [one.scan for one in trials], leaked, left_out)
        inspector = replace(station.inspector, policy=policy)
        validator = Validator(inspector, Lineage.load(folder or SHIPPED), _staffing([case for _, case in cases]))
        return validator.judge(selection, trials)


def _with_cases(station: Station, entries: Sequence[Entry]) -> list[tuple[Entry, Case]]:
    with station.database.read() as db:
        return list(zip(entries, cases_in_batches(db, [entry.number for entry in entries]), strict=True))


def _as_trial(entry: Entry, case: Case, policy: Policy, paths: Sequence[Path] = ()) -> Trial:
    """The scan with its finding, and with the recommendation that it had before the trial sent it to a person."""
    advice = recommend(case.photos, case.assessment, policy)
    if entry.released:
        advice = advice.model_copy(update={"action": "release"})
    inspection = Inspection(**{name: getattr(case, name) for name in Inspection.model_fields})
    inspection = inspection.model_copy(update={"recommendation": advice})
    inspection = inspection.model_copy(update={"report": template_report(inspection)})

    kinds = {"kinds": " ".join(case.finding.kinds if case.finding else ())}
    views = []
    for index, photo in enumerate(case.photos):
        path = paths[index] if paths else None
        image = ImageInfo(
            f"{case.id}-{index}", photo.width or 0, photo.height or 0, path, case.tracking_number, attributes=kinds
        )
        shapes = final_shapes(case, index) if case.labels else []
        views.append(
            Sample(image, tuple(Instance(one.kind, one.box, one.mask, crowd=not one.by_person) for one in shapes))
        )
    scan = Scan(tuple(views), entry.hashes, str(entry.condition), entry.parcel, staged=entry.staged)
    return Trial(scan, inspection)


def _write_photos(station: Station, case: Case, folder: Path) -> list[Path]:
    paths = [folder / f"{case.id}-{index}" for index in range(len(case.photos))]
    for index, path in enumerate(paths):
        path.write_bytes(original(station, case, index))
    return paths


def _staffing(cases: Sequence[Case]) -> Staffing:
    """The site's own figures, as means over the hours in which anything happened."""
    arrivals = Counter(case.created_at.strftime("%F %H") for case in cases)
    at_work = {(one.decided_at.strftime("%F %H"), one.decided_by) for case in cases for one in case.decisions}
    reviewers = len(at_work) / len({hour for hour, _ in at_work})
    return Staffing(arrivals_per_hour=round(arrivals.total() / len(arrivals)), reviewers=round(reviewers))


def _name(trial: TrialState) -> str:
    return f"the trial of {trial.since.astimezone():%Y-%m-%d}"
