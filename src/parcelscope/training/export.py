"""The network, defined once in torch, as an ONNX graph whose weights are inputs that assembly fills."""

import logging
import warnings
from pathlib import Path
from typing import Self

import onnx
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from parcelscope.perception.files import HEADS
from parcelscope.perception.outputs import GLANCE_SIDE, PATCH, SIDE, Outputs

from . import backbone
from .examiner import Examiner
from .gate import kept_features, kept_patches
from .locator import Locator

UNSEEN = -8.0  # the severity of a dropped patch


class Heads(nn.Module):
    """All that the project trains."""

    typical: Tensor  # (count, WIDTH), unit vectors among the last tap's features of training parcels

    def __init__(self) -> None:
        super().__init__()
        self.locator, self.examiner = Locator(), Examiner()
        self.register_buffer("typical", torch.zeros(128, backbone.WIDTH))

    @classmethod
    def load(cls, folder: Path) -> Self:
        heads = cls()
        # A folder of version 0.1 lacks the layers for the outputs that its graph lacks. Those stay as initialised.
        heads.load_state_dict(heads.state_dict() | load_file(folder / HEADS))
        return heads

    def save(self, folder: Path) -> None:
        save_file(
            {name: weight.cpu().half().contiguous() for name, weight in self.state_dict().items()}, folder / HEADS
        )

    def forward(self, look: Tensor, background: Tensor, weights: backbone.Weights) -> Outputs[Tensor]:
        """From one look's (1, side, side, 3) bytes, the gate's threshold and the backbone's weights."""
        image, grid = backbone.standardise(look), look.shape[1] // PATCH
        tokens = backbone.early_tokens(weights, image)
        early = backbone.tapped(tokens)
        gate = self.locator.gate(early, grid)
        kept = kept_patches(gate, grid, background.minimum(gate.max()))  # at least one, so that no tensor is empty
        features = torch.cat([early, kept_features(weights, tokens, kept[0])], -1)
        familiarity = (F.normalize(features[..., -backbone.WIDTH :], dim=-1) @ self.typical.T).amax(-1)
        proposals = self.locator(features, grid)
        damage, kinds, severity = self.examiner(features, grid)
        return Outputs(
            scores=proposals.scores,
            boxes=proposals.boxes,
            kernels=proposals.kernels,
            pixels=self.locator.outline(proposals.patches, image),
            hidden=proposals.hidden,
            damage=damage,
            kinds=kinds,
            severity=severity.where(kept, UNSEEN),
            familiarity=familiarity,
            foreground=proposals.foreground,
            packaging=proposals.packaging,
            kept=kept,
        )


class _Weightless(nn.Module):
    def __init__(self, heads: Heads) -> None:
        super().__init__()
        self.heads = heads

    def forward(
        self, look: Tensor, background: Tensor, frozen: backbone.Weights, trained: backbone.Weights
    ) -> tuple[Tensor, ...]:
        return tuple(torch.func.functional_call(self.heads, trained, (look, background, frozen)))


def export_graph(frozen: backbone.Weights, path: Path) -> None:
    heads = Heads()
    trained = {name: weight.clone() for name, weight in heads.state_dict().items()}
    side = GLANCE_SIDE * torch.export.Dim("scale", min=1, max=SIDE // GLANCE_SIDE)
    sizes = {"look": {1: side, 2: side}, "background": None}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about the exporter's own insides
        program = torch.onnx.export(
            _Weightless(heads).eval(),
            (torch.zeros(1, SIDE, SIDE, 3, dtype=torch.uint8), torch.zeros(())),
            kwargs={"frozen": frozen, "trained": trained},
            dynamic_shapes=sizes | {"frozen": dict.fromkeys(frozen), "trained": dict.fromkeys(trained)},
            input_names=["look", "background", *frozen, *trained],
            output_names=Outputs._fields,
            opset_version=20,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for part in (*model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer, model.graph):
        del part.metadata_props[:]  # stack traces, with the paths of the machine that exported
    del model.graph.value_info[:]
    onnx.save(model, path)
