import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scipy.special import logit
from transformers import AutoModel

from parcelscope.cli.common.samples import SAMPLES
from parcelscope.geometry import mask_scores
from parcelscope.perception import files
from parcelscope.perception.manifest import Backbone
from parcelscope.perception.outputs import GLANCE_SIDE, SIDE, Outputs
from parcelscope.perception.runtime.backbone import backbone_weights
from parcelscope.perception.runtime.cache import runnable
from parcelscope.perception.runtime.network import Session
from parcelscope.photo import read_photo
from parcelscope.pipeline import Inspector
from parcelscope.training import backbone, losses
from parcelscope.training.cache import Cache
from parcelscope.training.examiner import Examiner
from parcelscope.training.export import Heads
from parcelscope.training.fitting import Schedule, fit
from parcelscope.training.gate import kept_features
from parcelscope.training.losses import Emphasis
from parcelscope.training.recipe import Recipe, Sizes

TOY = Recipe(
    Sizes(
        renders=6,
        looks=24,
        mailer_renders=1,
        mailer_looks=2,
        distant_looks=2,
        scene_looks=2,
        crowded_looks=2,
        locator_steps=4,
        hard_case_steps=6,
        examiner_steps=30,
    )
)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PARCELSCOPE_CACHE", str(folder / "cache"))
        TOY.cook(None, folder, folder / "model", lambda _, __, counts: list(counts))
        yield folder


def looks(side=SIDE):
    photos = map(read_photo, sorted(SAMPLES.glob("*.jpg")))
    return np.stack([photo.view(photo.box, side, side).pixels for photo in photos])


@pytest.mark.parametrize("side", [GLANCE_SIDE, SIDE])
@torch.no_grad()
def test_the_backbone_is_the_published_one(side):
    image = backbone.standardise(torch.from_numpy(looks(side)[:1]))
    published = AutoModel.from_pretrained(Backbone().repository)(image, output_hidden_states=True).hidden_states
    expected = torch.cat([torch.layer_norm(published[tap][:, 1:], [backbone.WIDTH]) for tap in backbone.TAPS], -1)
    ours = backbone.features(load_file(backbone_weights(Backbone())), image)
    assert torch.allclose(ours, expected.clamp(-backbone.LIMIT, backbone.LIMIT), atol=2e-3)


def as_trained(folder):
    heads, weights = Heads.load(folder).eval(), load_file(backbone_weights(Backbone()))

    @torch.no_grad()
    def network(look, background):
        batches = heads(torch.from_numpy(look[None]), torch.tensor(float(background)), weights)
        return Outputs._make(batch[0].numpy() for batch in batches)

    return network


@pytest.mark.parametrize("side", [GLANCE_SIDE, SIDE])
def test_the_exported_graph_is_the_trained_network_with_all_patches_and_with_the_fewest(work, side):
    exported = Session(runnable(files.ModelFolder.read(work / "model"), quantised=False))
    trained = as_trained(work / "model")
    for look, background in itertools.product(looks(side)[:2], (-np.inf, np.inf)):
        outputs = exported(look, background)
        assert outputs.kept.all() if background < 0 else 4 <= outputs.kept.sum() <= 9
        for name, ours, theirs in zip(Outputs._fields, trained(look, background), outputs, strict=True):
            assert np.allclose(ours, theirs, atol=5e-3), name


@torch.no_grad()
def test_each_kept_patch_gets_its_own_features_and_a_dropped_one_gets_zeros():
    weights = load_file(backbone_weights(Backbone()))
    tokens = backbone.early_tokens(weights, backbone.standardise(torch.from_numpy(looks(GLANCE_SIDE)[:1])))
    kept = torch.rand(64, generator=torch.Generator().manual_seed(0)) < 0.5
    features = kept_features(weights, tokens, kept)
    alone = backbone.late_features(weights, torch.cat([tokens[:, :1], tokens[:, 1:][:, kept]], 1))
    assert torch.equal(features[:, kept], alone)
    assert not features[:, ~kept].any()


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.jpg")), ids=lambda path: path.stem)
def test_the_quantised_shipped_model_gives_the_verdicts_of_the_trained_one(path):
    quantised = Inspector.load()
    trained = replace(quantised, model=replace(quantised.model, network=as_trained(files.SHIPPED)))
    ours, theirs = trained.inspect(path), quantised.inspect(path)
    assert logit(theirs.assessment.p_severe) == pytest.approx(logit(ours.assessment.p_severe), abs=0.7)
    assert (ours.recommendation.action == "release") == (theirs.recommendation.action == "release")
    assert len(ours.photos[0].parcels) == len(theirs.photos[0].parcels) > 0
    for parcel in ours.photos[0].parcels:
        assert max(mask_scores(parcel.mask, other.mask).iou for other in theirs.photos[0].parcels) > 0.97


def test_a_model_made_another_way_has_no_calibration_and_releases_nothing(work):
    record = Inspector.load(work / "model").inspect(SAMPLES / "sound.jpg")
    assert (record.assessment.p_severe, record.recommendation.action) == (None, "review")


def test_a_stopped_training_ends_as_an_unstopped_one(work, tmp_path, monkeypatch):
    monkeypatch.setattr("parcelscope.training.fitting.SAVE_EVERY", 2)

    def train(name, stop=None):
        torch.manual_seed(0)
        head, steps = Examiner(), []
        examining = lambda head, batch: losses.examining(head, batch, Emphasis(2, 0.1))  # noqa: E731
        for step, _ in fit(head, examining, Cache(work / "looks"), Schedule(6, batch=4), tmp_path / name):
            steps.append(step)
            if step == stop:
                break
        return steps, head.read.weight

    train("stopped.pt", stop=3)
    steps, resumed = train("stopped.pt")
    assert steps == [2, 3, 4, 5, 6]
    assert torch.allclose(resumed, train("whole.pt")[1], atol=1e-5)


def test_emphasis_moves_weight_to_the_hard_cases():
    def hard_over_easy(emphasis):
        logits = torch.tensor([2.0, *[-2.0] * 9], requires_grad=True)
        emphasis.loss(logits, torch.zeros(10), torch.ones(10)).backward()
        return logits.grad[0] / logits.grad[1]

    plain = hard_over_easy(Emphasis(0, 0))
    assert hard_over_easy(Emphasis(2, 0)) > 10 * plain
    assert hard_over_easy(Emphasis(0, 0.1)) == pytest.approx(3 * plain)
