"""Video files that are cut short, damaged or no video at all."""

import av
import numpy as np
import pytest
from belts import Rider, belt_inspector, carton, film, steady, write_video

from parcelscope import inspect_video
from parcelscope.video import VideoError
from parcelscope.video.files import VideoFile

RIDERS = [Rider(carton(), -0.2), Rider(carton(), -1.4)]


@pytest.mark.parametrize(("name", "options"), [("belt.mp4", {"movflags": "+faststart"}), ("belt.mkv", {})])
def test_a_video_that_is_cut_short_gives_its_records_and_then_an_error(tmp_path, name, options):
    path = write_video(tmp_path / name, film(RIDERS, steady(3.2), patterned=True), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 65 // 100])
    records = inspect_video(path, belt_inspector())
    assert [next(records).recommendation.action for _ in RIDERS] == ["release", "review"]  # the second was in view
    with pytest.raises(VideoError, match=rf"{name}: it is cut short: it ends at 3\.\d s of 5\.1 s"):
        next(records)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"not a video" * 100, "it is not a video"),
        (b"ffconcat version 1.0\nfile other.mp4\n", "it is not a video"),
        (None, "it cannot be opened"),
    ],
)
def test_a_file_that_is_no_video_is_refused_with_the_cause(tmp_path, content, cause):
    write_video(tmp_path / "other.mp4", film([], [0]))
    if content is not None:
        (tmp_path / "belt.mp4").write_bytes(content)
    with pytest.raises(VideoError, match=f"belt.mp4: {cause}"):
        VideoFile(tmp_path / "belt.mp4")


def test_sound_alone_is_refused(tmp_path):
    with av.open(tmp_path / "sound.mp4", "w") as output:
        stream = output.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), "f4"), format="fltp", layout="mono")
        silence.sample_rate = 8000
        output.mux([*stream.encode(silence), *stream.encode()])
    with pytest.raises(VideoError, match="it holds no video"):
        VideoFile(tmp_path / "sound.mp4")


def test_frames_are_damaged_from_lost_data_to_the_next_key_frame(tmp_path):
    path = write_video(tmp_path / "belt.mp4", film(RIDERS, steady(1.5), patterned=True))
    with av.open(path) as container:
        packet = list(container.demux(video=0))[25]
        middle, content = packet.pos + packet.size // 2, bytearray(path.read_bytes())
    content[middle : middle + 2000] = bytes(2000)
    path.write_bytes(content)
    with VideoFile(path) as video:
        damaged = [frame.seconds for frame in video.frames() if frame.damaged]
    assert 1 <= damaged[0] < damaged[-1] == pytest.approx(1.96)


def test_a_video_of_one_frame_has_no_passage(tmp_path):
    assert list(inspect_video(write_video(tmp_path / "one.mp4", film(RIDERS, [0.6])), belt_inspector())) == []
