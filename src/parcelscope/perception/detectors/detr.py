"""Set prediction: DETR. Training matches its queries to objects one to one, so there is no NMS."""

from pathlib import Path

import timm  # noqa: F401  # transformers wants it only while loading, too late to name the missing extra
import torch
from huggingface_hub import hf_hub_download
from transformers import AutoImageProcessor, AutoModelForObjectDetection
from transformers.utils import logging

from parcelscope.perception.detectors.interface import (
    Detection,
    DetectorError,
    Options,
    box_in_photo,
    version_of,
    whole_view,
)
from parcelscope.photo import Photo

WEIGHTS = "model.safetensors"  # never a pickle, which can run code


class Detr:
    """`name` is a folder that `save_pretrained` wrote, or a model on the Hugging Face hub."""

    def __init__(self, name: str, options: Options) -> None:
        folder = Path(name)
        logging.set_verbosity_error()  # its loading report alarms about harmless keys; missing ones are refused below
        logging.disable_progress_bar()
        try:
            weights = folder / WEIGHTS if folder.is_dir() else Path(hf_hub_download(name, WEIGHTS))
            self.version = version_of("detr", folder.resolve().name if folder.is_dir() else name, [weights])
            self._processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            self._network, loaded = AutoModelForObjectDetection.from_pretrained(
                name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
        except Exception as error:  # the hub, safetensors and transformers each have errors of their own
            raise DetectorError(f"{name}: cannot be loaded as a DETR model ({str(error).strip()})") from error
        if missing := sorted(loaded["missing_keys"]):  # transformers would go on with random weights in their place
            raise DetectorError(f"{name}: lacks {len(missing)} of the model's weights, such as {missing[0]}")
        labels, size = self._network.config.id2label, self._processor.size
        self.classes = options.class_names([labels.get(number, str(number)) for number in range(max(labels) + 1)])
        side = options.side or size.get("shortest_edge")
        self._sides = (side, side * 1333 / 800) if options.side else (side or 800, size.get("longest_edge") or 1333)
        self._resize, self._min_score = not side, options.min_score

    def detect(self, photo: Photo) -> list[Detection]:
        view = whole_view(photo, *self._sides)
        with torch.inference_mode():
            inputs = self._processor(
                view.pixels, do_resize=self._resize, input_data_format="channels_last", return_tensors="pt"
            )
            outputs = self._network(**inputs)
        (found,) = self._processor.post_process_object_detection(outputs, self._min_score, [view.pixels.shape[:2]])
        rows = zip(found["labels"].tolist(), found["boxes"].tolist(), found["scores"].tolist(), strict=True)
        detections = [
            Detection(label, box, score)
            for label, corners, score in rows
            if (box := box_in_photo(corners, view.transform, photo))
        ]
        return sorted(detections, key=lambda one: -one.score)
