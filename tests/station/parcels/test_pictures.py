import io

from dock import DAMAGED
from PIL import Image


def test_a_remembered_thumbnail_goes_with_its_photo(dock):
    case = dock.scan(DAMAGED)
    path = f"/api/inspections/{case['id']}"
    assert Image.open(io.BytesIO(dock.get(f"{path}/photos/0/picture", size=50).content)).size == (50, 25)
    dock.decide(case, "release", reason="Print.")
    dock.call("POST", f"{path}/erasure", json={"reason": "Asked."}).raise_for_status()
    assert dock.call("GET", f"{path}/photos/0/picture?size=50").status_code == 410
