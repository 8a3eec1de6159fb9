"""From a parent model and a site's photos to a child: outline, rehearse, teach, compare. Every stage resumes."""

import copy
import itertools
import math
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from safetensors.torch import load_file

from parcelscope.datasets import read_dataset
from parcelscope.disk import require_empty
from parcelscope.evaluation.validation.lineage import Lineage
from parcelscope.perception import Model, files
from parcelscope.perception.outputs import SIDE
from parcelscope.training import examples, looks, losses
from parcelscope.training.export import Heads
from parcelscope.training.hardware import DEVICE
from parcelscope.training.pool import Pool
from parcelscope.training.recipe import Follow
from parcelscope.training.resuming import claim
from parcelscope.training.synthesis.dataset import synthesise

from . import regularisation
from .comparison import compare
from .drawing import Drawing
from .fine_tuning import EXAMINING, LOCATING, Teacher
from .outlining import Outliner
from .reading import Reading
from .record import Figure, Training
from .site import Site
from .stages import collected

RENDER_SEED = 2**32  # beyond any seed that the recipe takes, so no parent has seen these
REHEARSED_RENDERS, UNSEEN_RENDERS, REHEARSAL_LOOKS = 56, 48, 320


@dataclass(frozen=True)
class Plan:
    scale: float = 1  # times the usual looks and steps
    seed: int = 0
    sam: Path | None = None  # a local copy, in place of the hub's

    def adapt(self, parent: Model, site: Site, work: Path, out: Path, follow: Follow) -> Training:
        """Write the child to `out`, with the record that is returned."""
        require_empty(out)
        heads, earlier = Heads.load(parent.folder), Lineage.load(parent.folder)
        claim(work, {"parent": parent.version, "labels": site.digest, "scale": self.scale, "seed": self.seed})
        outlined = map(Outliner(parent, work / "masks", self.sam).outlined, site.training, itertools.count())
        site = site.outlined(collected("Outlining", len(site.training), outlined, follow))
        rehearsed, unseen = (math.ceil(count * min(self.scale, 1)) for count in (REHEARSED_RENDERS, UNSEEN_RENDERS))
        follow("Rendering", rehearsed + unseen, synthesise(work / "renders", rehearsed + unseen, seed=RENDER_SEED))

        teacher = Teacher(
            work, load_file(files.ModelFolder.read(parent.folder).backbone()), follow, self.scale, self.seed
        )
        self._teach(heads, parent, site, teacher, examples.renders(work / "renders")[:rehearsed])
        child = _written(heads, parent.folder, work / "model")
        renders = Reading(complete=True).photos(read_dataset(work / "renders" / "annotations.json"))[rehearsed:]
        figures = [
            *compare("site", site.held_out, parent, child, follow),
            *compare("renders", renders, parent, child, follow),
        ]
        record = _record(parent.version, earlier, site, figures)
        record.save(child.folder)
        files.ModelFolder.read(child.folder).copy(out)
        return record

    def _teach(self, heads: Heads, parent: Model, site: Site, teacher: Teacher, renders: list[examples.Source]) -> None:
        rendered = partial(looks.draw, pool=Pool(renders))
        rehearsal = teacher.cache("rehearsal", rendered, math.ceil(REHEARSAL_LOOKS * self.scale))
        if photos := site.for_locator:
            course, locating = LOCATING, partial(losses.locating)
            if parent.glance_side == SIDE:  # the child keeps its graph of version 0.1, with no glances and no gate
                course, locating = replace(LOCATING, glances=0), partial(losses.locating, gated=False)
            teacher.teach(course, heads.locator, locating, Drawing.for_locator(photos), len(photos), rehearsal)
        if photos := site.for_examiner:
            examining = partial(regularisation.examining, parent=copy.deepcopy(heads.examiner).to(DEVICE).eval())
            seen = teacher.teach(
                EXAMINING, heads.examiner, examining, Drawing.for_examiner(photos), len(photos), rehearsal
            )
            # Only now is the site familiar: outlines alone say nothing of what its damage looks like.
            heads.typical = regularisation.widened(heads.typical, seen)


def _written(heads: Heads, parent: Path, folder: Path) -> Model:
    """The parent's calibration stays behind: it says nothing of other weights."""
    folder.mkdir(exist_ok=True)
    heads.save(folder)
    files.write_manifest(folder, files.ModelFolder.read(parent).manifest)
    for name in (files.GRAPH, files.BACKBONE):
        if (parent / name).exists():
            shutil.copyfile(parent / name, folder / name)
    return Model.load(folder)


def _record(parent: str, earlier: Lineage, site: Site, figures: list[Figure]) -> Training:
    learned = [*site.for_locator, *site.for_examiner]
    hashes, groups = {photo.sha256 for photo in learned}, {photo.image.group for photo in learned if photo.image.group}
    return Training(
        parent=parent,
        worse_than_parent=any(figure.worse for figure in figures),
        figures=tuple(figures),
        photos=tuple(sorted(hashes.union(earlier.photos))),
        groups=tuple(sorted(groups.union(earlier.groups))),
        held_out=tuple(sorted({photo.sha256 for photo in site.held_out})),
        notes=tuple(site.notes),
    )
