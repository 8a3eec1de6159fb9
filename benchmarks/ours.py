"""parcelscope, loaded, as speed.py runs it: a folder through the code of `inspect --json`, a photo through the API."""

import io
import json
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from timing import take_turns

from parcelscope.cli.inspection.runs import Run, list_photos
from parcelscope.pipeline import Inspector


def inspect(inspector: Inspector, path: Path) -> int:
    if path.is_dir():
        with redirect_stdout(io.TextIOWrapper(printed := io.BytesIO())):
            Run(inspector, json=True).inspect(list_photos([path]))
            records = printed.getvalue().splitlines()
    else:
        records = [inspector.inspect(path).model_dump_json()]
    return sum(bool(json.loads(record)["photos"][0]["parcels"]) for record in records)


if __name__ == "__main__":
    take_turns(partial(inspect, Inspector.load()))
