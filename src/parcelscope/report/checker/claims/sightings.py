"""Claims about what was looked at, and with what: photos, parcels, scores and versions."""

from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.readings import Support, reading
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import mention
from parcelscope.report.wording import count

_FINDING = "detect show predict visible there see"


@reading("packaging", "detect predict treat type maybe may likely")
def packaging(clause: Clause, scope: Scope) -> Support:
    """A claim such as "parcel 1 is a mailer", which needs the record to name each parcel's packaging."""
    if not scope.parcels or not all(parcel.record.packaging for parcel in scope.parcels):
        return None
    if len(scope.parcels) == 1 and clause.has("plural"):
        return None
    is_a_place = any(term.is_location for term in clause.all("parcel"))  # "the parcel is in a bag"
    has_another_subject = clause.borrows_subject and mention(clause.topic, "damage kind contents unseen cause")
    return None if is_a_place or has_another_subject else []


@reading("parcel|photo", f"{_FINDING} only examine number several cover use make version finding")
def detected(clause: Clause, scope: Scope) -> Support:
    parcels = clause.all("parcel")
    counted = clause.has("number") or any(term.figure for term in clause.terms)
    if not clause.has_verb and not counted and not (parcels and clause.has("photo")):
        return None
    if not (counted or clause.has("photo model detect")) or (clause.has("cover") and not clause.has("report finding")):
        return None
    if clause.terms[-1].means("it") and mention(clause.topic, "damage kind contents cause"):
        return None  # "... and the photo shows it"
    if clause.borrows_subject and mention(clause.topic, "damage kind contents unseen cause") and clause.link:
        return None if clause.has("see visible show") or not clause.has("model") else []
    actual = len(scope.parcels) if parcels else len(scope.facts.photos)
    many = clause.has("several") or any(t.means("plural") and not (t.figure or t.nth) for t in parcels)
    wrong = [term for term in clause.all("number") if term.figure and not term.figure.counts(actual)]
    if wrong or (not counted and (actual < 1 + many or (clause.follows("only", "parcel") and actual > 1))):
        raise UnsupportedError(
            "number", f"the record has {count(actual, 'parcel' if parcels else 'photo')}", *wrong[:1]
        )
    return [f"{photo.id}.count" for photo in scope.photos] if clause.has("number") else [p.id for p in scope.photos]


@reading("parcel", f"{_FINDING} other", negated=True)
def none_detected(clause: Clause, scope: Scope) -> Support:
    if not clause.has("detect predict") or scope.named_parcels:
        return None
    if len(scope.parcels) != clause.has("other"):
        raise UnsupportedError("number", f"the record has {count(len(scope.parcels), 'parcel')}")
    return [f"{photo.id}.count" for photo in scope.photos]


@reading("background", "treat predict detect why there")
def background(clause: Clause, scope: Scope) -> Support:
    found = [parcel for parcel in scope.parcels if parcel.record.background]
    reasons = {parcel.record.background for parcel in found}
    if not found or len(found) < len(scope.named_parcels) or not clause.values("why") <= reasons:
        raise UnsupportedError("unsupported", "the record does not set that parcel aside as background")
    return [f"{parcel.id}.background" for parcel in found]


@reading("examine", negated=True)
def not_assessed(clause: Clause, scope: Scope) -> Support:
    if not (clause.has("parcel") or scope.named_parcels):
        return None
    if any(parcel.record.p_severe is not None for parcel in scope.parcels):
        raise UnsupportedError("unsupported", "that parcel was assessed")
    return [parcel.id for parcel in scope.parcels]


def _refused(clause: Clause, scope: Scope) -> Support:
    refused = [photo for photo in scope.photos if photo.record.refused]
    if clause.has("parcel") or not refused or len(refused) < len(scope.named_photos):
        raise UnsupportedError("unsupported", "the record has no such refused photo")
    return [f"{photo.id}.refused" for photo in refused]


unreadable = reading("photo read", "can", negated=True)(_refused)
refused = reading("photo refuse")(_refused)


@reading("identifier", "use version policy calibration software give show")
def versions(clause: Clause, scope: Scope) -> Support:
    things = "model software policy calibration report"
    for place, term in enumerate(clause.terms):
        if "identifier" in term.senses:
            owners = [earlier for earlier in clause.terms[:place] if earlier.means(things)][-1:]
            if not mention([*owners, *clause.terms[place + 1 : place + 2]], term.value):
                raise UnsupportedError("identifier", f"that identifies the {term.value}", term)
    return [f"version.{thing}" for thing in sorted(clause.values("identifier"))]


@reading("score number|share", "damage kind region predict detect give finding")
def scores(clause: Clause, scope: Scope) -> Support:
    records, kinds = [parcel.record for parcel in scope.parcels], clause.values("kind")
    if clause.has("kind region"):
        actual = [region.score for parcel in records for region in parcel.damage if not kinds or region.kind in kinds]
    else:
        actual = [parcel.damage_score if clause.has("damage") else parcel.score for parcel in records]
    for term in clause.all("number share"):
        if not actual or not all(term.figure and term.figure.fits(score) for score in actual):
            raise UnsupportedError("number", "that is not the record's score", term)
    return [f"{parcel.id}.score" for parcel in scope.parcels]


@reading("score probability", "damage finding equal", negated=True)
def score_is_no_probability(clause: Clause, scope: Scope) -> Support:
    return ["limit.score"] if mention(clause.until("not"), "score") and clause.follows("not", "probability") else None


@reading("photo pixel number", "size know")
def photo_size(clause: Clause, scope: Scope) -> Support:
    stated = tuple(term.figure.value for term in clause.all("number") if term.figure)
    if clause.has("parcel") or any(stated != (photo.record.width, photo.record.height) for photo in scope.photos):
        raise UnsupportedError("number", "that is not the photo's width and height")
    return [photo.id for photo in scope.photos]


@reading("report|finding|title|advice|photo|parcel|decision", "damage step version")
def heading(clause: Clause, scope: Scope) -> Support:
    """A title or a label, which claims nothing."""
    whole = len(clause.terms) == len(clause.sentence) or clause.labels
    if clause.has("be was have do being been") or (clause.has("decision") and not clause.has("title")):
        return None
    return [] if whole and (not clause.has("damage") or clause.follows("damage", "report")) else None
