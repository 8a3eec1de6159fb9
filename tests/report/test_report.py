import tracemalloc

import numpy as np
import pytest
from fakes import IDENTITY, Scripted, blank, scan, sighting
from PIL import Image

from parcelscope import Inspector, Policy, SuppliedProbability
from parcelscope.photo import read_photo
from parcelscope.record import Passage
from parcelscope.report.overlay import DAMAGE, SUBJECT, annotate, label_map
from parcelscope.report.pages import Index, IndexEntry, index_page, report_page
from parcelscope.report.wording import percent

MARKUP = '<script>alert("x")</script>\x1b\u202e'


def test_the_template_words_findings_as_predictions():
    text = scan([sighting(0.42, kinds=["crush", "wet"])]).report.text
    assert "predicts 2 damaged regions (crush, wet), covering 25.0% of its visible surface" in text
    assert "severe damage is 42.0%. It is not validated for this site." in text
    assert "The recommended action is review." in text
    assert "%" not in scan([]).report.text


@pytest.mark.parametrize(("share", "words"), [(0, "under 0.1%"), (0.0513, "5.1%"), (0.9996, "over 99.9%")])
def test_a_probability_never_reads_as_certain(share, words):
    assert percent(share) == words


def test_the_page_says_where_in_a_video_the_parcel_passed():
    passage = Passage(source="belt.mp4", start_seconds=3.04, end_seconds=5.5, barcodes=("RR473124829GB",))
    page = report_page(scan([sighting(0.42)]).model_copy(update={"passage": passage}), [None])
    assert "belt.mp4, from 3.0 to 5.5 s" in page
    assert "RR473124829GB" in page


def test_the_label_map_has_every_pixel_in_place():
    expected = np.zeros((100, 200))
    expected[10:90, 20:120], expected[10:50, 20:70] = 1, 2
    record = scan([sighting(0.9, kinds=["crush"])]).photos[0]
    assert np.array_equal(label_map(read_photo(blank()), record), expected)


def test_the_overlay_outlines_the_parcel_and_hatches_only_its_damage():
    photo = read_photo(blank())
    pixels = np.asarray(annotate(photo, scan([sighting(0.9, kinds=["crush"])]).photos[0]))  # five times the size
    assert tuple(pixels[350, 599]) == SUBJECT.colour
    assert tuple(pixels[150, 349]) == DAMAGE.colour
    assert len(np.unique(pixels[150:200, 150:300].reshape(-1, 3), axis=0)) == 2
    assert (pixels[300:400, 400:550] == 128).all()
    assert (photo.view(photo.box, 200, 100).pixels == 128).all()


def test_no_label_hides_damage():
    parcels = [sighting(0.9, (x, 40, x + 12, 52), kinds=["crush", "wet", "tear"]) for x in (60, 74)]
    pixels = np.asarray(annotate(read_photo(blank()), scan(parcels).photos[0]))
    for x in (60, 74):
        assert (pixels[205:225, 5 * x + 5 : 5 * x + 25] == 128).all(axis=2).mean() > 0.6  # bare between the hatching


def test_hundreds_of_masks_are_drawn_without_a_frame_for_any():
    size = (6000, 4000)
    grid = [(x, y, x + 200, y + 200) for x in range(0, 6000, 300) for y in range(0, 4000, 400)]
    photo = read_photo(Image.new("L", size))
    photo.view(photo.box, 1400, 933)  # decode before measuring
    inspection = Inspector(Scripted([sighting(0.1, box, size=size) for box in grid])).inspect(photo)
    tracemalloc.start()
    annotate(photo, inspection.photos[0])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * size[0] * size[1]  # resampling's working copies, whatever the number of masks


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
def test_extreme_shapes_can_be_drawn(size):
    photo = read_photo(Image.new("RGB", size))
    record = Inspector(Scripted([sighting(0.9, (0, 0, *size), ["wet"], size=size)])).inspect(photo).photos[0]
    assert max(annotate(photo, record).size) >= 1000
    assert label_map(photo, record).size == size


def test_users_text_stays_text():
    policy = Policy(name=MARKUP, approved_by=MARKUP, severe_damage=MARKUP)
    inspection = Inspector(Scripted([sighting(0.1)]), IDENTITY, policy).inspect(
        read_photo(blank(), MARKUP), supplied=SuppliedProbability(p_severe=0.1, source=MARKUP)
    )
    for page in (
        report_page(inspection, [b"jpeg"]),
        "".join(index_page(Index([IndexEntry.of(inspection, "a", "a.jpg")]))),
    ):
        assert "<script" not in page
        assert "&lt;/script&gt;[U+001B][U+202E]" in page
        assert "\u202e" not in page


def test_the_index_puts_the_worst_first():
    views = {"sound": [sighting(0.01)], "dented": [sighting(0.3)], "crushed": [sighting(0.9)], "unassessed": []}
    page = "".join(index_page(Index(IndexEntry.of(scan(view), name, None) for name, view in views.items())))
    assert sorted(views, key=lambda name: page.index(f"{name}/")) == ["crushed", "unassessed", "dented", "sound"]
