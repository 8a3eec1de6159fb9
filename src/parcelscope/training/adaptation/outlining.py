"""Masks for what was labelled without one: SAM 2 outlines boxes, and the parent finds parcels that nobody drew."""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from parcelscope.geometry import Box, Mask, box_iou
from parcelscope.perception import Model, ModelError
from parcelscope.perception.decode.outlines import trace
from parcelscope.photo import Photo, read_photo
from parcelscope.training.backbone import standardise
from parcelscope.training.hardware import DEVICE, mixed_precision
from parcelscope.training.synthesis.noise import Array

from .labelled import PARCEL, Labelled, Shape

SAM = "facebook/sam2.1-hiera-tiny"
SAM_SIDE = 1024
PROMPTS_AT_ONCE = 16
LEAST_FIT = 0.6  # the IoU of a box with its mask's box, below which SAM has outlined something else


class Outliner:
    """SAM takes seconds a photo, so its masks are kept in `folder`, and it is loaded only if one is missing."""

    def __init__(self, parent: Model, folder: Path, sam: Path | None = None) -> None:
        self._parent, self._folder, self._name = parent, folder, str(sam or SAM)

    def outlined(self, labelled: Labelled, number: int) -> Labelled:
        """`number` names the photo in the folder. A box that SAM cannot outline stays a box."""
        shapes = list(labelled.shapes)
        if boxed := [index for index, shape in enumerate(shapes) if shape.confirmed and not shape.mask]:
            kept = self._folder / f"{number}.json"
            if not kept.exists():
                masks = self.masks(read_photo(labelled.path), [shapes[index].box for index in boxed])
                self._folder.mkdir(parents=True, exist_ok=True)
                (draft := kept.with_suffix(".part")).write_text(json.dumps([mask and mask.rle for mask in masks]))
                draft.replace(kept)
            for index, rle in zip(boxed, json.loads(kept.read_text()), strict=True):
                shapes[index] = replace(shapes[index], mask=rle and Mask.from_rle(rle))
        if labelled.teaches_examining and not labelled.parcels:
            found = self._parent.perceive(read_photo(labelled.path)).parcels
            shapes += [Shape(PARCEL, parcel.box, parcel.mask, confirmed=False) for parcel in found]
        return replace(labelled, shapes=tuple(shapes))

    def masks(self, photo: Photo, boxes: list[Box]) -> list[Mask | None]:
        view = photo.view(photo.box, SAM_SIDE, SAM_SIDE)  # stretched, and standardised as DINOv2's, as SAM 2 expects
        prompts = torch.tensor(np.array([view.transform.apply(box.corners[::2]).ravel() for box in boxes]))
        sam, fields = self._sam, []
        with torch.inference_mode(), mixed_precision():
            seen = sam.get_image_embeddings(standardise(torch.tensor(view.pixels[None], device=DEVICE)))
            for part in prompts.to(DEVICE, torch.float32).split(PROMPTS_AT_ONCE):
                outputs = sam(image_embeddings=seen, input_boxes=part[None], multimask_output=False)
                fields += list(outputs.pred_masks[0, :, 0].float().cpu().numpy())  # (256, 256) logits
        return [_fitted(field, box, photo) for field, box in zip(fields, boxes, strict=True)]

    @cached_property
    def _sam(self) -> Any:
        from transformers import Sam2Model
        from transformers.utils import logging

        logging.set_verbosity_error()  # it warns that the checkpoint is the video model's, which holds the image model
        logging.disable_progress_bar()
        try:
            sam, loaded = Sam2Model.from_pretrained(self._name, use_safetensors=True, output_loading_info=True)
        except Exception as error:  # the hub, safetensors and transformers each have errors of their own
            raise ModelError(
                f"boxes need SAM 2, and {self._name} could not be loaded ({type(error).__name__}). "
                f"With no network, copy the files of {SAM} here and name their folder with --sam"
            ) from error
        if loaded["missing_keys"]:  # transformers would go on with random weights in their place
            raise ModelError(f"{self._name} is not a SAM 2 model")
        return sam.to(DEVICE).eval()


def _fitted(field: Array, box: Box, photo: Photo) -> Mask | None:
    size = photo.width, photo.height
    mask = Mask.from_polygons([outline * size for outline in trace(field, least=0.05)], *size)
    mask &= Mask.from_polygons([box.corners], *size)
    return mask if (extent := mask.box) and box_iou(extent, box) >= LEAST_FIT else None
