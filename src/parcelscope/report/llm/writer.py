"""Asks a language model to reword a finished report, and checks all that it writes."""

import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future

from parcelscope.record import Decision, Decoding, Generation, Inspection, Rejection, Report
from parcelscope.report.checker import check_report
from parcelscope.report.facts import Facts
from parcelscope.report.llm.model import GenerationError, LanguageModel, Reply
from parcelscope.report.llm.prompts import rewording
from parcelscope.report.llm.repair import repair
from parcelscope.report.template import Line, assemble, outline

TIMEOUT = 120.0
MAX_SENTENCES = 16  # asked for in one report; the rest of a crowded scan keeps the template's words
REMEMBERED = 1024  # sentences: most recur from one report to the next


class Writer:
    """Rewords reports with a language model. Safe to share between threads.

    Args:
        model: A `LocalModel`, a `ServerModel` or any other `LanguageModel`.
        decoding: How to sample from it.
        timeout: `rewrite` returns within about this many seconds, whatever the model does.
    """

    def __init__(self, model: LanguageModel, decoding: Decoding | None = None, timeout: float = TIMEOUT) -> None:
        self.model, self.decoding, self.timeout = model, decoding or Decoding(), timeout
        self._replies: OrderedDict[str, list[Reply]] = OrderedDict()
        self._turn = threading.Lock()  # held while the model works, so threads do not pile up if it hangs

    def rewrite(self, inspection: Inspection, decision: Decision | None = None) -> Inspection:
        """The same inspection with a new `report`: a draft that passed the checker, or else the template.

        A failure of the model raises nothing, and is noted in `report.generation.error`. Raises `ValueError` if the
        decision is about another inspection.
        """
        return inspection.model_copy(update={"report": self._report(inspection, decision)})

    def _report(self, inspection: Inspection, decision: Decision | None) -> Report:
        facts = Facts.of(inspection, decision)
        paragraphs = outline(facts)
        attempt = Generation(model=self.model.name, decoding=self.decoding)
        try:
            replies = self._within_time([line for paragraph in paragraphs for line in paragraph])
        except GenerationError as error:
            return assemble(paragraphs, attempt.model_copy(update={"error": str(error)}))
        repaired, rejected = repair(facts, paragraphs, replies)
        draft = assemble(repaired).text
        if findings := check_report(inspection, draft, decision).findings:
            repaired, rejected = paragraphs, [*rejected, Rejection(text=draft, findings=findings)]
        return assemble(repaired, attempt.model_copy(update={"rejected": tuple(rejected)}))

    def _within_time(self, lines: Sequence[Line]) -> dict[str, list[Reply]]:
        """The model runs on a daemon thread, which not even the interpreter's exit waits for."""
        answer: Future[dict[str, list[Reply]]] = Future()

        def work() -> None:
            try:
                answer.set_result(self._ask(lines))
            except Exception as error:  # whatever a model raises, the report must still be written
                cause = str(error) if isinstance(error, GenerationError) else f"{type(error).__name__}: {error}"
                answer.set_exception(GenerationError(cause))
            finally:
                self._turn.release()

        deadline = time.monotonic() + self.timeout
        try:
            if not self._turn.acquire(timeout=self.timeout):
                raise TimeoutError
            threading.Thread(target=work, daemon=True).start()
            return answer.result(deadline - time.monotonic())
        except TimeoutError:
            raise GenerationError(f"no answer within {self.timeout:g} s") from None

    def _ask(self, lines: Sequence[Line]) -> dict[str, list[Reply]]:
        prompts = dict.fromkeys(rewording(line) for line in lines if line.text not in self._replies)
        new = [prompt for prompt in prompts if prompt][:MAX_SENTENCES]
        answers = self.model.complete(new, self.decoding, self.timeout) if new else []
        replies = {line.text: self._replies[line.text] for line in lines if line.text in self._replies}
        replies.update(zip((prompt.text for prompt in new), answers, strict=True))
        for text, candidates in replies.items():
            if any(reply.text and not reply.cut_off for reply in candidates):
                self._replies[text] = candidates
                self._replies.move_to_end(text)
        while len(self._replies) > REMEMBERED:
            self._replies.popitem(last=False)
        return replies
