"""Training, bank files and evaluation."""

import io
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from regrow import RegrowError
from regrow.upscaling import Bank, Upscaler, evaluate, load_bank, train
from regrow.upscaling.bank import preset_path
from regrow.upscaling.metrics import ssim

FIXTURE = Path(__file__).with_name("version1.bank")


def blurred(pixels, size):
    return np.asarray(Image.fromarray(gaussian_filter(pixels, 1.2, axes=(0, 1))).resize(size, Image.BOX))


def gain(pictures, bank=None):
    means = evaluate(pictures, Upscaler(bank=bank), downscale=blurred).means
    return means["elbp"].psnr - means["bicubic"].psnr


def test_a_bank_for_ones_own_downscale_beats_the_shipped_one_on_another_picture(folder, tmp_path):
    train(folder / "0.png", "best", downscale=blurred, megapixels=0.4).save(tmp_path / "own.bank")
    bank = load_bank(tmp_path / "own.bank")
    assert [len(bank.clean), len(bank.jpeg)] == [3, 3]
    assert gain(folder / "1.png", bank) > gain(folder / "1.png") + 1
    assert gain(folder / "0.png", bank) > gain(folder / "0.png", Bank(bank.clean[:1])) + 0.05


def test_it_learns_from_pairs_of_files(folder, photo, tmp_path):
    (small := tmp_path / "small").mkdir()
    Image.fromarray(blurred(photo, (192, 128))).save(small / "0.bmp")
    assert gain(folder / "1.png", train(folder / "0.png", small=small)) > gain(folder / "1.png") + 1
    with pytest.raises(RegrowError, match="no small picture called 1"):
        train(folder, small=small)
    with pytest.raises(RegrowError, match="not half the size"):
        train(folder, small=folder)


def test_training_repeats_exactly_and_its_memory_does_not_grow_with_the_set(folder, tmp_path):
    def peak(copies, name):
        tracemalloc.start()
        train([folder / "0.png"] * copies, downscale="aa", jpeg=False, megapixels=0.35 * copies).save(tmp_path / name)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    train(folder / "0.png", downscale="aa", jpeg=False, megapixels=0.35).save(tmp_path / "a")
    few = peak(1, "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert peak(24, "c") < few + 5e6  # its examples take 11 MB


@pytest.mark.parametrize("size", [(1, 1), (200, 200)])
def test_pictures_with_nothing_to_learn_are_refused(size, tmp_path):
    Image.new("L", size, 90).save(tmp_path / "plain.png")
    with pytest.raises(RegrowError, match="too small or too plain"):
        train(tmp_path, megapixels=0.1)


def test_a_bank_of_version_1_gives_what_it_gave():
    pixels = np.uint8(np.arange(48).reshape(6, 8) ** 2 % 251)
    upscaler = Upscaler(bank=FIXTURE)
    assert upscaler.upscale(pixels)[5, :12].tolist() == [0, 0, 51, 62, 83, 95, 118, 129, 113, 119, 157, 193]
    assert upscaler.upscale(pixels, source="jpeg")[5, :12].tolist() == [
        8,
        13,
        42,
        58,
        76,
        105,
        120,
        113,
        117,
        128,
        149,
        187,
    ]


def test_the_shipped_banks_fit_8_mb():
    assert sum(preset_path(preset).stat().st_size for preset in ("fast", "best")) <= 8e6


def changed(**arrays):
    np.savez(file := io.BytesIO(), **{**np.load(FIXTURE), **arrays})
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: b"", "not a filter bank"),
        (lambda: FIXTURE.read_bytes()[:-200], "damaged"),
        (lambda: changed(regrow_bank=np.int32([2])), "version 2"),
        (lambda: changed(weights0=np.array([print], object)), "damaged"),
        (lambda: changed(weights0=np.load(FIXTURE)["weights0"][1:]), "damaged"),
        (lambda: changed(keys0=-np.load(FIXTURE)["keys0"]), "damaged"),
        (lambda: changed(header0=np.load(FIXTURE)["header0"] + np.int32([40, 0, 0, 0])), "damaged"),
    ],
)
def test_a_bad_bank_is_refused(data, cause, tmp_path):
    (tmp_path / "bad.bank").write_bytes(data())
    with pytest.raises(RegrowError, match=cause):
        Upscaler(bank=tmp_path / "bad.bank")


def test_scores_follow_their_definitions(folder, photo):
    large = np.rint(16 + photo @ [65.481, 128.553, 24.966] / 255).astype(np.uint8)
    again = np.asarray(Image.fromarray(large).resize((192, 128), Image.BICUBIC).resize((384, 256), Image.BICUBIC))
    a, b = (plane[2:-2, 2:-2].astype(float) for plane in (again, large))
    ma, mb, aa, bb, ab = (gaussian_filter(plane, 1.5, radius=5)[5:-5, 5:-5] for plane in (a, b, a * a, b * b, a * b))
    index = (2 * ma * mb + 6.5025) * (2 * (ab - ma * mb) + 58.5225) / (ma**2 + mb**2 + 6.5025)
    index /= aa - ma**2 + bb - mb**2 + 58.5225
    found = evaluate(folder / "0.png")
    assert found.means["bicubic"].psnr == pytest.approx(10 * np.log10(255**2 / np.mean((a - b) ** 2)), abs=1e-3)
    assert found.means["bicubic"].ssim == pytest.approx(index.mean(), abs=1e-4)
    assert ssim(np.tile(large, (3, 6)), np.tile(large, (3, 6))) == pytest.approx(1)
    assert {"lanczos", "classify", "filter", "synthesise"} <= set(found.stages)
