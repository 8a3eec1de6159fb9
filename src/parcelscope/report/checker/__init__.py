"""Does the record support a draft? The checker fails closed: a statement passes only once it is tied to a fact.

words (`tokens`, `names`) -> phrases (`phrases`) -> clauses (`clauses`) -> claims held against the facts (`claims`)
"""

from parcelscope.record import Decision, DraftFinding, Findings, Frozen, Sentence
from parcelscope.report.checker.reader import Reader
from parcelscope.report.facts import Facts

MAX_CHARACTERS = 200_000
MAX_BYTES = 4 * MAX_CHARACTERS  # of a file that could still be within that


class Verdict(Frozen):
    """`sentences` are those that are supported, each with its facts."""

    findings: tuple[DraftFinding, ...]
    sentences: tuple[Sentence, ...]

    @property
    def passed(self) -> bool:
        return not self.findings


def check_report(record: Findings, draft: str, decision: Decision | None = None) -> Verdict:
    """Check that a record supports every statement of a draft, and that no required fact is left out.

    Args:
        record: The inspection that the draft is about.
        draft: English text, plain or in Markdown.
        decision: The decision on the inspection. Without one, no approval may be stated.

    Returns:
        The findings, each with its place in the draft, and the sentences that are supported.

    Raises:
        ValueError: If the draft is over `MAX_CHARACTERS`, or the decision is about another inspection.

    >>> verdict = check_report(inspection, inspection.report.text + " The carrier is liable.")
    >>> verdict.passed, [finding.kind for finding in verdict.findings]
    (False, ['addition'])
    """
    if len(draft) > MAX_CHARACTERS:
        raise ValueError(f"the draft is over the limit of {MAX_CHARACTERS:,} characters")
    facts = Facts.of(record, decision)
    read = list(Reader(facts).read(draft))
    sentences = tuple(item for item in read if isinstance(item, Sentence))
    stated = {fact for sentence in sentences for fact in sentence.facts}
    omissions = [
        DraftFinding(kind="omission", start=len(draft), end=len(draft), message=f"the draft does not state {what}")
        for fact, what in facts.required().items()
        if fact not in stated
    ]
    return Verdict(
        findings=(*(item for item in read if isinstance(item, DraftFinding)), *omissions), sentences=sentences
    )
