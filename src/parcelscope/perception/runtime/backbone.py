"""The backbone's weights, which are too large to ship with a model."""

from pathlib import Path

from parcelscope.digests import file_digest
from parcelscope.perception.errors import ModelError
from parcelscope.perception.manifest import Backbone


def has_digest(path: Path, expected: str) -> bool:
    """A file that cannot be read counts as damaged."""
    try:
        return file_digest(path) == expected
    except OSError:
        return False


def backbone_weights(backbone: Backbone, own_copy: Path | None = None) -> Path:
    """`own_copy` if that file exists, or else the hub's file, downloaded once. Raises `ModelError`."""
    if own_copy is not None and own_copy.exists():
        if not has_digest(own_copy, backbone.sha256):
            raise ModelError(f"{own_copy} is damaged, or is not model.safetensors of {backbone.repository}")
        return own_copy
    for again in (False, True):
        if has_digest(path := _from_hub(backbone, again=again), backbone.sha256):
            return path
    raise ModelError(f"the download of {backbone.repository} does not have the expected hash")


def _from_hub(backbone: Backbone, *, again: bool) -> Path:
    """The hub's client asks nothing of the network for a revision that it has."""
    from huggingface_hub import constants, hf_hub_download

    try:
        return Path(
            hf_hub_download(backbone.repository, "model.safetensors", revision=backbone.revision, force_download=again)
        )
    except Exception as error:  # the client raises its own errors, its HTTP library's and the system's
        if isinstance(error, OSError) and error.errno:
            raise ModelError(
                f"the backbone could not be stored in {constants.HF_HUB_CACHE} ({error.strerror}). "
                "Make room there, or set HF_HOME to another folder"
            ) from error
        raise ModelError(
            f"the backbone, {backbone.repository}, could not be downloaded ({type(error).__name__}). "
            "On a machine with a network, run `parcelscope bundle DIR`; copy DIR here, and add `--model DIR`."
        ) from error
