"""What a language model is asked. The examples are about no record, so copying one cannot pass for a rewording."""

from parcelscope.report.llm.model import Prompt
from parcelscope.report.template import Line

INSTRUCTION = "Reword the sentence. Keep every fact, name and number. Add nothing."
EXAMPLES = (
    ("In photo b7.png, the model detected 14 parcels.", "The model found 14 parcels in photo b7.png."),
    ("The estimated base rate of damage is 3.5%.", "The base rate of damage is estimated at 3.5%."),
    (
        "On parcel 9, the model predicts 7 damaged regions (tear, hole), covering 6.1% of its visible surface.",
        "The model marked 7 damaged areas (tear, hole) on parcel 9, which cover 6.1% of its visible surface.",
    ),
    ("The size and the weight are unknown.", "The size and the weight are not known."),
)


def rewording(line: Line) -> Prompt:
    return Prompt(INSTRUCTION, EXAMPLES, line.text)
