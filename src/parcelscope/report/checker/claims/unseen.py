"""Tests that keep out any claim about the inside of a parcel, or about a side that no photo shows."""

from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.terms import mention


def reports_on_the_unseen(clause: Clause) -> bool:
    """Whether a denial tells what is on a hidden side or inside. It may only say that this is not known.

    "The back shows no marks" and "nothing is visible on the back" both imply that someone looked at the back.
    """
    terms = clause.until("whether")
    hidden = next((term for term in terms if term.means("unseen contents")), None)
    if hidden is None:
        return False
    position = terms.index(hidden)
    before, after, denied = terms[:position], terms[position + 1 :], clause.after("not")

    # "The marks on the back", "the back gives no sign"
    names_a_mark = any(term.means("region") and not term.means("side") for term in terms)
    denies_a_trace = mention(denied, "trace") and not mention(before, "photo")

    # "The back view shows nothing", "the photo of the back shows nothing"
    photo_follows = bool(after) and after[0].means("photo") and not after[0].attributive
    lead_in = [term for term in before if not term.means("parcel side")]
    photo_precedes = mention(lead_in[-1:], "photo") and not mention(before, "not")

    # "Nothing was seen on the back", but not "we cannot see inside" or "we do not see what is on the back"
    looks = any(term.means("see show visible detect") and not term.attributive for term in terms)
    cannot_look = clause.has("can") and not clause.has("nothing any")
    finds_nothing_there = hidden.is_location and looks and not cannot_look and not mention(before, "wh")

    # "The back reveals nothing", "the back is not clear", but not "the back is not shown"
    is_subject = not mention(before, "not photo report finding model wh")
    is_passive = clause.has("be was been being") or not clause.has_verb
    has_object = any(not term.means("photo report not know see show cover visible") for term in denied)
    presents_itself = is_subject and not is_passive and (has_object or clause.has("nothing"))
    is_judged = is_subject and mention(denied, "approve") and not clause.has("condition")

    implies_a_look = photo_follows or photo_precedes or finds_nothing_there or presents_itself or is_judged
    return names_a_mark or denies_a_trace or implies_a_look


def continues_about_the_unseen(clause: Clause) -> bool:
    """Whether a claim about marks could be read as being about the hidden side or the contents just mentioned.

    After "The back was not photographed", "no damage was marked there" does. Naming the parcel or a photo does not.
    """
    if clause.borrows_subject and mention(clause.topic, "contents unseen"):
        return True
    names_its_place = clause.has("parcel photo") or clause.follows("visible", "surface side")
    hidden = "unseen contents" if clause.has("there surface") else "unseen"
    return mention([*clause.last, *clause.before], hidden) and not names_its_place
