"""Adapting as a process that a station starts, with the arguments LABELS PARENT WORK OUT.

It prints its progress as lines of JSON. If the station goes away, the next line cannot be written, and it stops.
"""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path

from parcelscope.datasets import read_dataset
from parcelscope.evaluation.validation.lineage import Lineage
from parcelscope.perception import Model, ModelError

from .plan import Plan
from .reading import Reading
from .site import Site

LIKENESS = 0.99  # a station's parcels are grouped by number already, and its camera makes different ones look alike


def adapt(labels: Path, parent_folder: Path, work: Path, out: Path) -> None:
    dataset, parent = read_dataset(labels), Model.load(parent_folder)
    learned = set(Lineage.load(parent.folder).photos)
    site = Site.of(dataset, Reading().photos(dataset), learned=learned, likeness=LIKENESS)
    Plan().adapt(parent, site, work, out, _follow)


def _follow(stage: str, total: int, counts: Iterable[int]) -> None:
    _report(stage=stage, done=0, total=total)
    for done in counts:
        _report(done=done)


def _report(**values: object) -> None:
    print(json.dumps(values), file=sys.__stdout__, flush=True)


def main() -> None:
    if os.name == "posix":
        os.nice(10)  # inspections come first
    try:
        with redirect_stdout(sys.stderr):
            adapt(*map(Path, sys.argv[1:]))
    except (ValueError, OSError, ModelError) as error:
        _report(error=str(error))


if __name__ == "__main__":
    main()
