"""The shipped model's training data, as `parcelscope gather` lays it out."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from . import examples
from .pool import Pool
from .synthesis.assets import SORTED, SUFFIXES, Assets

# How many times a picture without parcels is drawn, by folder: a panorama holds many scenes, a bottle one.
EMPTY = {"no-parcel/objects": 1, "no-parcel/floor-objects": 1, "no-parcel/scenes": 5, "textures": 2}
PANORAMA = 18


def split_assets(data: Path | None) -> tuple[Assets, Assets]:
    """Assets for training, and the same with only the light maps that training never sees."""
    assets = Assets.find(data)
    unseen = assets.light[3::8]
    return replace(assets, light=tuple(path for path in assets.light if path not in unseen)), replace(
        assets, light=unseen
    )


def pool(renders: Path, data: Path | None) -> Pool:
    if data is None:
        return Pool(examples.renders(renders))

    def pictures(folder: str) -> list[Path]:
        return sorted(path for path in (data / folder).glob("*") if path.suffix.lower() in SUFFIXES)

    def board(condition: str) -> list[Path]:
        return [path for number in SORTED[condition] if (path := data / f"cardboard/cardboard{number}.jpg").exists()]

    lookalikes = {data / f"no-parcel/floor-objects/{number:03}.jpg" for number in SORTED["lookalikes"]}
    empty = [path for folder, times in EMPTY.items() for path in pictures(folder) * times]
    empty = [path for path in empty if path not in lookalikes and "Cardboard" not in path.name]
    return Pool(
        renders=examples.renders(renders),
        empty=[partial(examples.empty_scene, path) for path in (*empty, *split_assets(data)[0].light * PANORAMA)],
        cartons=[
            # In the videos of racks, only some of the cartons are labelled.
            partial(
                examples.boxed_cartons,
                path,
                data / f"warehouse/labels/{path.stem}.txt",
                complete="IMG_026" not in path.name,
            )
            for path in pictures("warehouse/images")
        ],
        wrecked=[partial(examples.wrecked_board, path) for path in board("wrecked")],
        board=[partial(examples.sound_board, path) for path in board("sound")],
    )
