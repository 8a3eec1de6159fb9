"""The prompts. Each asks to reword one sentence, after one or two made-up examples of the same kind."""

from parcelscope.report.llm.model import Prompt
from parcelscope.report.template import Line

INSTRUCTION = "Reword the sentence. Keep every fact. Add nothing."

# Keyed by the end of the id of a sentence's last fact. A small model only follows examples that are very similar.
_EXAMPLES: dict[str, tuple[tuple[str, str], ...]] = {
    "count": (("In photo b.png, the model detected 9 parcels.", "The model found 9 parcels in photo b.png."),),
    "packaging": (
        ("The model classifies parcel 9 as a tube.", "Parcel 9 appears to be a tube."),
        ("The model classifies parcel 7 as a crate.", "Parcel 7 appears to be a crate."),
    ),
    "share": (
        (
            "On parcel 9, the model predicts 7 damaged regions (tear), covering 6% of its visible surface.",
            "On parcel 9, the model marked 7 areas of possible damage (tear), covering 6% of its visible surface.",
        ),
    ),
    "unmarked": (
        ("The model marked no tear on parcel 9.", "No tear was marked on parcel 9."),
        ("The model marked no hole on parcel 7.", "No hole was marked on parcel 7."),
    ),
    "probability": (
        ("The estimated probability of rain is 3%.", "The chance of rain is estimated at 3%."),
        ("No size of the box could be given.", "The size of the box could not be given."),
    ),
    "validation": (
        ("It is not tested for this dock.", "It has not been tested for this dock."),
        ("It is not tuned for this depot.", "It has not yet been tuned at this depot."),
    ),
    "recommendation": (
        ("The recommended action is repair.", "The system recommends repair."),
        ("The recommended action is return.", "The suggested next step is return."),
    ),
    "views": (
        ("These notes are guesses and cover only May.", "These notes are guesses, and they apply only to May."),
        ("These sums are estimates and cover only tax.", "These sums are estimates, and they are limited to tax."),
    ),
    "contents": (
        ("The age of any box and its price are unknown.", "The age of any box and its price are not known."),
        ("The size and the weight are unknown.", "The size and the weight cannot be determined."),
    ),
    "advice": (
        ("This note is a suggestion, not an order.", "This note is only a suggestion, and it is not an order."),
        ("This list is a guide, not a rule.", "This list gives a guide rather than a rule."),
    ),
}


def rewording(line: Line) -> Prompt | None:
    """None for a sentence that stays as it is: the policy's reasons, a refusal, a decision."""
    examples = _EXAMPLES.get(line.facts[-1].rpartition(".")[2])
    return Prompt(INSTRUCTION, examples, line.text) if examples else None
