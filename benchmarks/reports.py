"""Compare ways to write a report, on seeded made-up records, and time the template, the checker and the PDF.

    python benchmarks/reports.py replies.json --llm HuggingFaceTB/SmolLM2-135M-Instruct

The model's replies and their CPU time are kept in the file, so a change to the checker can be scored without
generating again. Delete it after a change to the model, the prompts or the decoding.
"""

import argparse
import json
import random
import time
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np

from parcelscope import Box, Inspector, Mask
from parcelscope.decision import Calibration
from parcelscope.evidence import DAMAGE_KINDS, DamageRegion, Perception, Sighting
from parcelscope.photo import read_photo
from parcelscope.record import Decoding
from parcelscope.report import template_report
from parcelscope.report.checker import check_report
from parcelscope.report.llm import Prompt, Reply, Writer
from parcelscope.report.pdf import pdf_report

WIDTH, HEIGHT = 1600, 1200
WHOLE = "Rewrite this parcel inspection report in your own words. Keep every fact. Add nothing."
BATCH = 25


@dataclass
class MadeUp:
    """One parcel in most photos, two or none in some, with up to three regions each."""

    dice: random.Random
    version: str = "made-up-1"

    def perceive(self, photo):
        return Perception(tuple(self._parcel(800 * n) for n in range(self.dice.choices([0, 1, 2], [1, 16, 3])[0])))

    def _parcel(self, left):
        def shape(x, y, width, height):
            box = Box(x, y, x + width, y + height)
            return {"box": box, "mask": Mask.from_polygons([box.corners], WIDTH, HEIGHT), "score": 0.9}

        pick = self.dice.randint
        damage = tuple(
            DamageRegion(kind, **shape(left + pick(50, 400), pick(200, 600), pick(30, 300), pick(30, 300)))
            for kind in self.dice.choices(DAMAGE_KINDS, k=self.dice.choice([0, 0, 1, 1, 2, 3]))
        )
        score = self.dice.uniform(0.1, 0.99) if damage else self.dice.uniform(0.001, 0.08)
        return Sighting(**shape(left + 50, 200, 700, 700), damage_score=score, damage=damage)


@dataclass
class Recorded:
    """A language model whose replies are kept on disk. `seconds` adds up what they took when they were made."""

    name: str
    path: Path
    constrained: bool
    seconds: float = 0

    def complete(self, prompts, decoding, timeout):
        kept = json.loads(self.path.read_text(encoding="utf-8")) if self.path.exists() else {}
        key = json.dumps([self.name, self.constrained, decoding.model_dump(), [prompt.text for prompt in prompts]])
        if key not in kept:
            model = load(self.name, self.constrained)
            kept[key] = timed(model.complete, prompts, decoding, timeout)
            self.path.write_text(json.dumps(kept), encoding="utf-8")
        replies, seconds = kept[key]
        self.seconds += seconds
        return [[Reply(*reply) for reply in candidates] for candidates in replies]


@cache
def load(name, constrained):
    import torch

    from parcelscope.report.llm.local import LocalModel

    torch.set_num_threads(1)
    return LocalModel(name, constrained=constrained)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def row(method, records, drafts, seconds):
    verdicts = [check_report(record, draft) for record, draft in zip(records, drafts, strict=True)]
    kinds = Counter(finding.kind for verdict in verdicts for finding in verdict.findings)
    passed = sum(verdict.passed for verdict in verdicts)
    print(f"{method}: {passed} of {len(records)} pass, {1000 * seconds / len(records):.2f} ms each, {dict(kinds)}")


def shipped(records, model):
    writer = Writer(model, timeout=3600)
    for record in records:  # generate first, so that the second pass times the repair alone
        writer.rewrite(record)
    writer, model.seconds = Writer(model), 0
    reports, replay = timed(lambda: [writer.rewrite(record).report for record in records])
    row("shipped", records, [report.text for report in reports], model.seconds + replay)
    own = [[sentence.author == "model" for sentence in report.sentences] for report in reports]
    written = [r.text[s.start : s.end] for r in reports for s in r.sentences if s.author == "model"]
    print(f"  the model's own: {len(written)} of {sum(map(len, own))} sentences, {len(set(written))} distinct")
    print(f"  drafts at least half its own: {sum(2 * sum(one) >= len(one) for one in own)}")
    print(f"  template in place of a draft: {sum(not any(one) for one in own)}")
    rejected = [finding.kind for r in reports for one in r.generation.rejected for finding in one.findings]
    print(f"  findings in rejected sentences: {dict(Counter(rejected))}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--llm", required=True)
    parser.add_argument("--records", type=int, default=100)
    options = parser.parse_args()

    model = MadeUp(random.Random(0))
    fit = Calibration(slope=1, intercept=0, base_rate=0.1, model_version=model.version, measured_on="-", version="c1")
    pixels = np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
    photos = (read_photo(pixels, f"IMG_{1000 + 37 * n}.jpg") for n in range(options.records))
    records = [Inspector(model, fit).inspect(photo) for photo in photos]

    drafts, seconds = timed(lambda: [template_report(record).text for record in records])
    row("template", records, drafts, seconds)
    checks = [timed(check_report, record, record.report.text)[1] for record in records]
    print(f"checker: median {1000 * median(checks):.2f} ms, slowest {1000 * max(checks):.2f} ms")
    pdfs = [timed(pdf_report, record, [read_photo(pixels)])[1] for record in records[:5]]
    print(f"PDF: median {1000 * median(pdfs):.0f} ms", flush=True)

    shipped(records, Recorded(options.llm, options.replies, constrained=True))
    for method, temperature in (("unconstrained greedy", 0), ("unconstrained sampling", 0.8)):
        free = Recorded(options.llm, options.replies, constrained=False)
        decoding = Decoding(temperature=temperature, candidates=1, max_tokens=160)
        prompts = [Prompt(WHOLE, (), record.report.text) for record in records]
        batches = (free.complete(prompts[at : at + BATCH], decoding, 3600) for at in range(0, len(prompts), BATCH))
        replies = [candidates[0] for batch in batches for candidates in batch]
        row(method, records, [reply.text for reply in replies], free.seconds)
        copies = sum(reply.text.split() == prompt.text.split() for reply, prompt in zip(replies, prompts, strict=True))
        print(f"  cut off: {sum(reply.cut_off for reply in replies)}, copies of the template: {copies}", flush=True)


if __name__ == "__main__":
    main()
