"""Masks, overlays, legends and colours, beside Pillow and plain arithmetic."""

import numpy as np
import pytest

import regrow

Image = pytest.importorskip("PIL.Image")
pytest.importorskip("cv2")

from regrow.segmentation import Segmentation  # noqa: E402
from regrow.segmentation.palette import packed_colours, unpack  # noqa: E402


@pytest.mark.parametrize("size", [(1, 1), (7, 301), (33, 17), (601, 935)])
def test_mask_overlay_and_shares_at_any_size(size):
    random = np.random.default_rng(0)
    cells, photo = random.choice(np.uint8([0, 7, 200]), (33, 17)), random.integers(256, size=(*size, 3), dtype=np.uint8)
    colours = packed_colours("random", 256)
    result = Segmentation(photo, cells, ["ground"], colours, 0.0)

    rows, columns = (((np.arange(n) + 0.5) * m / n + 1e-9).astype(int) for n, m in zip(size, cells.shape, strict=True))
    np.testing.assert_array_equal(result.mask, cells[np.ix_(rows, columns)])
    for opacity in (0, 0.3, 0.5, 1):
        expected = (1 - opacity) * photo + opacity * unpack(colours)[result.mask].astype(float)
        assert abs(result.overlay(opacity) - expected).max() <= 0.501
    shares = {number: np.mean(result.mask == number) for number in np.unique(result.mask)}
    assert {entry.number: entry.share for entry in result.legend()} == pytest.approx(shares)
    assert {entry.label for entry in result.legend()} <= {"ground", "class 7", "class 200"}


def test_the_standard_palettes_have_their_published_colours():
    voc = unpack(packed_colours("voc", 256))
    assert voc[[1, 15, 20, 255]].tolist() == [[128, 0, 0], [192, 128, 128], [0, 64, 128], [224, 224, 192]]
    streets = unpack(packed_colours("auto", 19, labels=["road", "sidewalk"]))
    assert streets[[0, 10, 18]].tolist() == [[128, 64, 128], [70, 130, 180], [119, 11, 32]]
    assert len(set(packed_colours("voc", 65536))) == 65536


def test_random_colours_follow_their_seed():
    assert packed_colours("random", 9, seed=1).tolist() == packed_colours("random", 999, seed=1)[:9].tolist()
    assert not set(packed_colours("random", 9, seed=1)) & set(packed_colours("random", 9, seed=2))


def test_a_mask_saves_as_an_indexed_png(rgb_model, scene, tmp_path):
    regrow.SimpleSegmenter(rgb_model, palette=[0x102030, 0x405060]).segment(scene.photo).save_mask(tmp_path / "m.png")
    with Image.open(tmp_path / "m.png") as saved:
        assert (saved.mode, saved.getpalette()[:6]) == ("P", [0x10, 0x20, 0x30, 0x40, 0x50, 0x60])
        np.testing.assert_array_equal(saved, scene.mask)


@pytest.mark.parametrize("last", [[], [("Transpose", [], {"perm": [0, 2, 3, 1]})], [("ArgMax", [], {"axis": 1})]])
def test_past_256_classes_a_mask_has_16_bits(onnx_file, scene, tmp_path, last):
    weights = np.zeros((700, 3, 1, 1), np.float32)
    weights[[5, 300, 699], [0, 1, 2]] = 1
    result = regrow.SimpleSegmenter(onnx_file([("Conv", [weights], {}), *last]), normalise="0..1").segment(scene.photo)
    result.save_mask(tmp_path / "m.png")
    with Image.open(tmp_path / "m.png") as saved:
        np.testing.assert_array_equal(saved, np.array([5, 300, 699])[scene.mask])
    assert result.overlay(1)[0, -1].tolist() == unpack(result.colours[300]).tolist()
