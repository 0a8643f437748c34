"""The upscaler beside a plain NumPy reading of the method, and on every kind of picture."""

import io
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

import regrow
from regrow.upscaling import Bank, Upscaler
from regrow.upscaling.bank import Table
from regrow.upscaling.cpu import CpuStages

FAST, BEST = regrow.Upscaler(), regrow.Upscaler(preset="best")
EITHER = pytest.mark.parametrize("upscaler", [FAST, BEST], ids=["fast", "best"])
RING = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]


def psnr(result, truth):
    return 10 * np.log10(255**2 / np.mean((result - truth.astype(float)) ** 2))


def resized(pixels, factor, method=Image.BICUBIC):
    return np.asarray(
        Image.fromarray(pixels).resize((int(pixels.shape[1] * factor), int(pixels.shape[0] * factor)), method)
    )


def lanczos(plane):
    return resized(np.pad(plane, 3, "edge").astype(np.float32), 2, Image.LANCZOS)[6:-6, 6:-6]


def as_jpeg(pixels, quality):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def patterns(window):
    """The three terms of the paper's equation 1."""
    inner, outer = (np.array([window[2 + d * y, 2 + d * x] for y, x in RING]) for d in (1, 2))
    return [
        int(bits @ (1 << np.arange(8)))
        for bits in (inner >= inner.mean(), outer >= outer.mean(), inner >= window[2, 2])
    ]


def test_codes_are_equation_1_behind_the_variance_gate():
    random = np.random.default_rng(0)
    plane = np.vstack(
        [random.integers(0, top, (12, 70)) for top in (3, 110, 4096)] + [4095 * random.integers(0, 2, (12, 70))]
    )
    windows = sliding_window_view(plane, (5, 5)).reshape(-1, 5, 5)
    expected = [
        1 << 24 if (window / 16).var() < 4 else np.dot(patterns(window), [1, 1 << 8, 1 << 16]) for window in windows
    ]
    np.testing.assert_array_equal(CpuStages().codes(plane.astype(np.int16)).ravel(), expected)


def bank_for(windows):
    """Filters for each length of key. They answer to a window's mean, so every turn of one is the same."""
    keys = [{(a << 16 | c << 8 | b) >> 8 * (3 - n) for a, b, c in map(patterns, windows[n::40])} for n in (1, 2, 3)]
    lengths = np.repeat([0, 1, 2, 3], [1, *map(len, keys)])
    weights = np.broadcast_to(lengths[:, None, None, None] + 1, (len(lengths), 24, 4, 4)).astype(np.int8)
    return Bank((Table(tuple(np.array(sorted(level)) for level in keys), weights, 9),)), keys


@pytest.mark.parametrize("backoff", [True, False])
def test_a_code_takes_the_filter_of_its_longest_key(backoff, photo):
    grey = photo[100:124, 90:120, 1]
    windows = sliding_window_view(np.pad(grey, 3, "edge").astype(int), (5, 5))
    bank, keys = bank_for(windows.reshape(-1, 5, 5))
    detail, used = np.zeros((2 * 24 + 6, 2 * 30 + 6)), set()
    for y, x in np.ndindex(windows.shape[:2]):
        window = windows[y, x]
        turns = [np.rot90(side, turn) for side in (window, window.T) for turn in range(4)]
        own = [a << 16 | c << 8 | b for a, b, c in map(patterns, turns)]
        own += [key ^ 0xFFFFFF for key in own]
        length = max([0] + [n for n in (1, 2, 3) if keys[n - 1] & {key >> 8 * (3 - n) for key in own}])
        used.add(length)
        if window.var() >= 4 and (backoff or length == 3):
            detail[2 * y : 2 * y + 4, 2 * x : 2 * x + 4] += (length + 1) * (window - window[2, 2]).sum() / 512
    assert used == {0, 1, 2, 3}
    expected = np.clip(lanczos(grey) + detail[3:-3, 3:-3], 0, 255)
    np.testing.assert_allclose(Upscaler(bank=bank, backoff=backoff).upscale(grey), expected, rtol=0, atol=0.8)


def test_with_no_filters_it_is_lanczos_on_each_channel(photo):
    empty = Bank((Table((np.zeros(0, int),) * 3, np.zeros((1, 24, 4, 4), np.int8), 0),))
    pixels = photo[60:130, 50:150] // 2 + 60
    expected = np.dstack([lanczos(pixels[..., channel]) for channel in range(3)])
    np.testing.assert_allclose(Upscaler(bank=empty).upscale(pixels), expected, rtol=0, atol=0.7)


@pytest.mark.parametrize("method", [None, cv2.INTER_CUBIC, cv2.INTER_AREA], ids=["aa", "cv", "area"])
def test_best_beats_fast_which_beats_interpolation(method, photos):
    gains = []
    for large in map(np.asarray, photos):
        small = resized(large, 0.5) if method is None else cv2.resize(large, None, fx=0.5, fy=0.5, interpolation=method)
        peers = (resized(small, 2), cv2.resize(small, None, fx=2, fy=2, interpolation=cv2.INTER_LANCZOS4))
        floor = max(psnr(peer, large) for peer in peers)
        gains.append([psnr(upscaler.upscale(small), large) - floor for upscaler in (FAST, BEST)])
    fast, best = np.mean(gains, axis=0)
    assert best > fast > 0.3


@pytest.mark.parametrize("quality", [20, 50, 75, 90])
def test_jpeg_is_told_from_the_pixels_and_still_beats_bicubic(quality, photo):
    small = as_jpeg(resized(photo, 0.5), quality)
    assert [FAST.source_of(pixels) for pixels in (small, np.rot90(small[3:, 5:]), photo)] == ["jpeg", "jpeg", "clean"]
    assert psnr(FAST.upscale(small), photo) > psnr(resized(small, 2), photo)


@EITHER
@pytest.mark.parametrize("scale", [2, 4])
@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,), (4,)])
def test_tiles_and_threads_do_not_show(upscaler, scale, channels, photo, monkeypatch):
    pixels = np.dstack([photo, photo[..., 0] * (photo[..., 1] > 120)])[90:131, 80:133]
    pixels = pixels[..., 4 - channels[0] :] if channels else pixels[..., 0]
    whole = upscaler.upscale(pixels, scale)
    assert whole.shape == (41 * scale, 53 * scale, *channels)
    monkeypatch.setattr(CpuStages, "tile", (7, 18))
    np.testing.assert_array_equal(Upscaler(bank=upscaler.bank, threads=3).upscale(pixels, scale), whole)


@EITHER
def test_x4_is_x2_twice(upscaler, photo):
    np.testing.assert_array_equal(upscaler.upscale(photo, 4), upscaler.upscale(upscaler.upscale(photo), source="clean"))


@EITHER
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 3), (17, 2049)])
@pytest.mark.parametrize(
    "colour", [np.uint8(255), np.uint8([0, 99, 255]), np.uint8([7, 200, 3, 40]), np.uint16([65535, 1, 12345])]
)
def test_one_colour_stays_that_colour_at_any_size(upscaler, shape, colour):
    result = upscaler.upscale(np.broadcast_to(colour, shape + colour.shape))
    np.testing.assert_array_equal(
        result, np.broadcast_to(colour, (2 * shape[0], 2 * shape[1], *colour.shape)), strict=True
    )


def test_16_bits_get_the_same_detail_and_keep_their_precision(photo):
    np.testing.assert_allclose(
        FAST.upscale(photo * np.uint16(256)).clip(0, 65280) / 256, FAST.upscale(photo), rtol=0, atol=0.51
    )
    ramp = np.tile(30_000 + 4 * np.arange(60), (8, 1)).astype(">u2")
    np.testing.assert_allclose(FAST.upscale(ramp)[4, 6:-6], 29_999 + 2 * np.arange(6, 114), rtol=0, atol=1)


@EITHER
def test_the_colour_of_transparent_pixels_does_not_show(upscaler):
    sprite = np.random.default_rng(0).integers(0, 256, (40, 40, 4), np.uint8)
    sprite[..., 3] = 0
    sprite[12:28, 10:30] = (250, 200, 10, 255)
    result = upscaler.upscale(sprite)
    assert np.abs(result[result[..., 3] > 64][:, :3] - np.array([250, 200, 10])).max() <= 2
    assert psnr(result[..., 3], sprite[..., 3].repeat(2, 0).repeat(2, 1)) > 22


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_can_be_shared_by_threads_and_used_after_a_fork(photo):
    pictures = [photo[at:] for at in range(6)]
    expected = [Upscaler(threads=1).upscale(pixels) for pixels in pictures]
    with ThreadPoolExecutor(3) as pool:
        assert all(map(np.array_equal, pool.map(Upscaler(threads=2).upscale, pictures), expected))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(Upscaler(threads=2).upscale, [photo]).get(30), expected[0])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: FAST.upscale(np.zeros((4, 4))), "float64"),
        (lambda: FAST.upscale(np.zeros((0, 4), np.uint8)), "shape"),
        (lambda: FAST.upscale(np.zeros((3, 8, 8), np.uint8)), "shape"),
        (lambda: FAST.upscale(Image.new("P", (4, 4))), "convert"),
        (lambda: FAST.upscale(np.zeros((4, 4), np.uint8), 3), "2 or 4"),
        (lambda: FAST.upscale(np.zeros((4, 4), np.uint8), source="png"), "auto, clean or jpeg"),
        (lambda: FAST.upscale(np.broadcast_to(np.uint8(0), (30_000, 30_000))), "limit of 2,000 megapixels"),
        (lambda: Upscaler("quick"), "fast or best"),
        (lambda: Upscaler(threads=0), "threads"),
        (lambda: Upscaler(device="gpu"), "cpu or cuda"),
    ],
)
def test_bad_input_is_refused_by_cause(call, cause):
    with pytest.raises(regrow.RegrowError, match=cause):
        call()
