"""`regrow segment`, run as a user runs it."""

import json
import signal
import struct
import subprocess
import sys
import time
import zlib

import numpy as np
import pytest

import regrow
from support import notes, regrow_command

cv2, Image = pytest.importorskip("cv2"), pytest.importorskip("PIL.Image")

from regrow.segmentation.scoring import score  # noqa: E402
from regrow.segmentation.video import Video, video_writer  # noqa: E402


@pytest.fixture
def folder(tmp_path, scene):
    (tmp_path / "photos").mkdir()
    Image.fromarray(scene.photo).save(tmp_path / "photos" / "a.png")
    (tmp_path / "labels.txt").write_text("red\ngreen\nblue\n")
    return tmp_path


def result(folder, *arguments):
    done = regrow_command("segment", *arguments, "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(folder, *arguments):
    done = regrow_command("segment", *arguments, cwd=folder)
    assert (done.returncode, len(notes(done.stderr))) == (2, 1), done.stderr
    return done.stderr


def write_video(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 12, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame[..., ::-1])
    writer.release()


def test_a_folder_gives_overlays_masks_and_shares_and_can_be_its_own_output(folder, rgb_model, scene):
    Image.fromarray(scene.photo).save(folder / "photos" / "a.bmp")
    for _ in range(2):
        found = result(folder, rgb_model, "photos", "-o", "photos", "--labels", "labels.txt", "--legend")["results"]
        assert [each["mask"] for each in found] == ["photos/a.bmp.mask.png", "photos/a.png.mask.png"]
    assert {entry["label"]: entry["share"] for entry in found[0]["legend"]} == {
        "red": 11 / 16,
        "green": 1 / 4,
        "blue": 1 / 16,
    }
    np.testing.assert_array_equal(Image.open(folder / found[0]["mask"]), scene.mask)
    assert Image.open(folder / found[0]["overlay"]).height > len(scene.mask)


def test_a_bad_file_is_named_and_does_not_stop_the_rest(folder, rgb_model):
    (folder / "photos" / "0.jpg").write_bytes(b"\xff\xd8\xff")
    done = regrow_command("segment", rgb_model, "photos", cwd=folder)
    assert done.returncode == 2
    assert "0.jpg" in done.stderr
    assert sorted(path.name for path in (folder / "segmented").iterdir()) == ["a.mask.png", "a.overlay.jpg"]


def test_refusals_are_one_line_and_write_nothing(folder, tflite_file):
    model, whole = tflite_file("UINT8", [1.0, 0]), (folder / "photos" / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + whole[24:29]
    (folder / "bomb.png").write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    (folder / "text.mp4").write_text("no video")
    assert "megapixels" in refusal(folder, model, "bomb.png")
    assert "not a video" in refusal(folder, model, "text.mp4")
    assert "overwrite the input" in refusal(folder, model, "photos/a.png", "-o", "photos/a.png")
    assert "once for each" in refusal(folder, "compare", "photos/a.png", model, model, "--labels", "labels.txt")
    assert not (folder / "segmented").exists()


def test_a_video_keeps_its_frames_and_rate(folder, rgb_model, scene):
    write_video(folder / "a:b.avi", [np.roll(scene.photo, turn, axis=2) for turn in range(6)])
    (found,) = result(folder, rgb_model, "a:b.avi", "--masks")["results"]
    video = cv2.VideoCapture(str(folder / found["overlay"]))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (6, 12)
    for turn, path in zip(range(6), sorted((folder / found["mask"]).iterdir()), strict=True):
        np.testing.assert_array_equal(Image.open(path), (scene.mask + turn) % 3)
    assert [entry["share"] for entry in found["legend"]] == pytest.approx([1 / 3] * 3)


def test_a_phone_s_video_is_turned_upright(tmp_path, scene):
    with video_writer(tmp_path / "v.mp4", 10) as write:
        write(np.rot90(scene.photo).copy())
    level, turned = (struct.pack(">5i", a << 16, b << 16, 0, -b << 16, a << 16) for a, b in ((1, 0), (0, 1)))
    before, mark, track = (tmp_path / "v.mp4").read_bytes().partition(b"tkhd")
    (tmp_path / "v.mp4").write_bytes(before + mark + track.replace(level, turned, 1))
    (frame,) = Video(tmp_path / "v.mp4")
    assert np.mean(frame.argmax(axis=2) == scene.mask) > 0.98


def test_a_video_that_is_cut_short_or_interrupted_leaves_nothing(folder, rgb_model, scene):
    write_video(folder / "long.avi", [scene.photo] * 5000)
    (folder / "cut.avi").write_bytes((folder / "long.avi").read_bytes()[:30_000])
    assert "cut short" in refusal(folder, rgb_model, "cut.avi", "--masks")
    command = [sys.executable, "-m", "regrow", "segment", rgb_model, "long.avi", "--masks"]
    with subprocess.Popen(
        command, cwd=folder, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as running:
        while running.poll() is None and not any(folder.glob("segmented/.*/masks")):
            time.sleep(0.01)
        running.send_signal(signal.SIGINT)
    assert list((folder / "segmented").iterdir()) == []


def test_models_are_compared_each_with_its_own_options(folder, rgb_model, tflite_file):
    options = ["--normalise", "auto", "--normalise=-1..1", "--labels", "labels.txt", "--labels", "auto"]
    found = result(folder, "compare", "photos/a.png", rgb_model, tflite_file(), *options)
    assert [model["legend"][0]["label"] for model in found["models"]] == ["red", "class 0"]
    assert all(0 < model["inference_ms"] < model["total_ms"] for model in found["models"])
    assert Image.open(folder / found["picture"]).width > 2 * 96


def test_miou_is_scikit_learn_s_over_the_labelled_pixels(folder, rgb_model, scene):
    from sklearn.metrics import jaccard_score

    random = np.random.default_rng(0)
    truth = np.where(
        random.random(scene.mask.shape) < 0.7, scene.mask, random.choice(np.uint8([0, 1, 2, 255]), scene.mask.shape)
    )
    (folder / "masks").mkdir()
    indexed = Image.fromarray(truth)
    indexed.putpalette(random.bytes(768))
    indexed.save(folder / "masks" / "a_L.png")
    expected = jaccard_score(truth[truth < 255], scene.mask[truth < 255], average="macro")
    assert result(folder, "score", rgb_model, "photos", "masks")["miou"] == pytest.approx(expected)


def test_masks_may_have_classes_of_their_own(folder, rgb_model, scene):
    segmenter = regrow.SimpleSegmenter(rgb_model, labels=folder / "labels.txt")

    def scored(truth, **options):
        Image.fromarray(truth.astype(np.uint8)).save(folder / "truth.png")
        return score(segmenter, folder / "photos" / "a.png", folder / "truth.png", **options)

    assert scored(scene.mask == 0, classes=["Cool: green, 2", "Red"]).iou == {"Cool": 1, "Red": 1}
    assert scored(255 * (scene.mask == 0), classes=["Cool: green", "Red"]).iou == {"Cool": 0.8, "Red": 1}
    with pytest.raises(regrow.RegrowError, match="--ignore 11"):
        scored(scene.mask + 9)
    with pytest.raises(regrow.RegrowError, match="no class 'teal'"):
        scored(scene.mask, classes=["Cool: teal"])
    with pytest.raises(regrow.RegrowError, match="of the photos' size"):
        scored(scene.mask[1:])
    with pytest.raises(regrow.RegrowError, match="holds colours"):
        scored(scene.photo)
