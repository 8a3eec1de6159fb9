"""The `compare` command, which shows how one pair of boxes or masks overlaps."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parcelscope.cli.common import labels

if TYPE_CHECKING:
    from parcelscope.evaluation.pair import Comparison
    from parcelscope.geometry import Box, Mask

app = typer.Typer()
SHAPE_HELP = "A box as x_min,y_min,x_max,y_max; a mask as a PNG file; or none."


@app.command(context_settings={"ignore_unknown_options": True})  # a box may start with a minus sign
def compare(
    reference: Annotated[str, typer.Argument(help=SHAPE_HELP)],
    prediction: Annotated[str, typer.Argument(help=SHAPE_HELP)],
    size: Annotated[str | None, typer.Option(metavar="WxH", help="The boxes' frame, for pixel accuracy.")] = None,
    picture: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw both and their difference.")] = None,
    json: labels.JsonOption = False,
) -> None:
    """Show how two boxes, or two masks, overlap."""
    from parcelscope.evaluation.pair import compare_boxes, compare_masks
    from parcelscope.evaluation.pictures import pair_picture
    from parcelscope.geometry import Box, Mask

    labels.require_suffix(picture, ".png")
    with labels.refusing_bad_input():
        truth, found = _shape(reference), _shape(prediction)
        frame = _frame(size) if size else None
        masks = [shape for shape in (truth, found) if isinstance(shape, Mask)]
        if not isinstance(truth, Mask) and not isinstance(found, Mask):
            result = compare_boxes(truth, found, frame)
            corners = [corner for box in (truth, found) if box for corner in box.corners]
            frame = frame or (Box.around(corners) if corners else Box(0, 0, 1, 1))
        elif isinstance(truth, Box) or isinstance(found, Box) or frame:
            raise ValueError("give two boxes or two masks; masks need no --size")
        else:
            frame = Box(0, 0, masks[0].width, masks[0].height)
            empty = Mask.empty(masks[0].width, masks[0].height)
            result = compare_masks(truth or empty, found or empty)
    if json:
        labels.echo_json(result)
    else:
        _echo_table(result)
    if picture:
        pair_picture(truth, found, frame).save(file := io.BytesIO(), "PNG")
        labels.write_result(picture, file.getvalue(), [Path(reference), Path(prediction)])


def _shape(text: str) -> Box | Mask | None:
    from parcelscope.geometry import Box

    if text.lower() == "none":
        return None
    if Path(text).suffix.lower() == ".png" or Path(text).is_file():
        from parcelscope.datasets.formats.label_maps import read_mask

        return read_mask(Path(text))
    try:
        left, top, right, bottom = map(float, re.split(r"[,\s]+", text.strip("[]() ")))
    except ValueError:
        raise ValueError(f"'{text}' is neither four numbers nor a file. {SHAPE_HELP}") from None
    return Box(left, top, right, bottom)


def _frame(size: str) -> Box:
    from parcelscope.geometry import Box

    if sides := re.fullmatch(r"(\d{1,9})[xX,](\d{1,9})", size):
        return Box(0, 0, int(sides[1]), int(sides[2]))
    raise ValueError(f"--size is a width and a height, as in 640x480, not '{size}'")


def _echo_table(result: Comparison) -> None:
    from parcelscope.evaluation.tables import number

    areas = {
        "Reference area": result.reference_area,
        "Prediction area": result.prediction_area,
        "Intersection (shared)": result.intersection,
        "Union": result.union,
        "Missed": result.missed,
        "Extra": result.extra,
    }
    rows = [[name, f"{area:.12g}"] for name, area in areas.items()]
    rows.append(["IoU = intersection / union", number(result.iou)])
    accuracies = {"Pixel accuracy": result.pixel_accuracy, "Always background would score": result.baseline_accuracy}
    rows += [[name, number(value) if result.frame_area else "needs --size"] for name, value in accuracies.items()]
    rows.append(["Kind", result.kind or "none"])
    labels.echo_table(f"Overlap by {result.shape}, in pixels", ["Figure", "Value"], rows, result.sentence)
