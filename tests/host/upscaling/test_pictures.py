"""Picture files are read upright and whole, and written without loss or not at all."""

import io
import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from regrow import RegrowError
from regrow.pictures import Picture, find_pictures, read_picture, write_picture

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def noise(channels, dtype=np.uint8):
    shape = (9, 14) if channels == 1 else (9, 14, channels)
    return np.random.default_rng(0).integers(1, np.iinfo(dtype).max, shape, dtype)


def saved(image, kind, **settings):
    image.save(file := io.BytesIO(), kind, **settings)
    return file.getvalue()


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def deep_png(pixels, *chunks, size=None):
    height, width = size or pixels.shape[:2]
    kind = {1: 0, 2: 4, 3: 2, 4: 6}[np.atleast_3d(pixels).shape[2]]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 16, kind, 0, 0, 0))
    return b"".join([b"\x89PNG\r\n\x1a\n", header, *chunks, chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")])


@pytest.mark.parametrize("suffix", [".png", ".TIF"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pixels_survive_a_file(channels, dtype, suffix, tmp_path):
    pixels, path = noise(channels, dtype), tmp_path / os.fsdecode(b"caf\xe9") / f"사진{suffix}"
    write_picture(path, Picture(pixels))
    expected = noise(channels, dtype)
    np.testing.assert_array_equal(pixels, expected)
    if channels == 2 and dtype == np.uint16:
        expected = expected[..., [0, 0, 0, 1]]
    np.testing.assert_array_equal(read_picture(path).pixels, expected, strict=True)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bits_are_read_whole(channels):
    pixels = noise(channels, np.uint16)
    np.testing.assert_array_equal(read_picture(deep_png(pixels)).pixels, pixels, strict=True)
    if channels in (1, 3):
        netpbm = b"P%d 14 9 65535\n" % (5 if channels == 1 else 6) + pixels.astype(">u2").tobytes()
        np.testing.assert_array_equal(read_picture(netpbm).pixels, pixels, strict=True)


@pytest.mark.parametrize(
    ("suffix", "dtype"), [(".png", np.uint16), *((s, np.uint8) for s in (".jpg", ".webp", ".tif"))]
)
def test_the_profile_is_kept(suffix, dtype, tmp_path):
    write_picture(path := tmp_path / f"a{suffix}", Picture(noise(3, dtype), PROFILE))
    assert Image.open(path).info["icc_profile"] == read_picture(path).profile == PROFILE


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_padded_profile_is_kept_too(name, tmp_path):
    write_picture(tmp_path / name, Picture(noise(3), PROFILE + bytes(2)))
    assert Image.open(tmp_path / name).info["icc_profile"] == PROFILE + bytes(2)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_honoured(orientation):
    exif, pixels = Image.Exif(), noise(3)
    exif[0x0112] = orientation
    files = [saved(Image.fromarray(pixels), kind, exif=exif) for kind in ("PNG", "TIFF")]
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(files[0]))))
    deep = pixels * np.uint16(257)
    tags = {256: 14, 257: 9, 258: 16, 262: 2, 273: 8, 274: orientation, 277: 3, 279: deep.nbytes}
    directory = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    files.append(b"II*\0" + struct.pack("<I", 8 + deep.nbytes) + deep.tobytes() + b"\x08\0" + directory + bytes(4))
    files.append(deep_png(deep, chunk(b"eXIf", exif.tobytes()[6:])))
    for data in files:
        np.testing.assert_array_equal(read_picture(data).rgb(), upright)


def test_palettes_cmyk_and_alpha_give_plain_rgb():
    palette = Image.new("P", (2, 1))
    palette.putpalette([9, 8, 7, 200, 0, 0])
    palette.putpixel((1, 0), 1)
    assert read_picture(saved(palette, "GIF")).rgb().tolist() == [[[9, 8, 7], [200, 0, 0]]]
    assert read_picture(saved(palette, "PNG", transparency=0)).rgb().tolist() == [[[255, 255, 255], [200, 0, 0]]]
    assert read_picture(saved(Image.new("CMYK", (1, 1), (255, 0, 0, 0)), "TIFF")).rgb().tolist() == [[[0, 255, 255]]]
    assert Picture(np.uint16([[[257 * 55, 65535], [0, 0]]])).rgb().tolist() == [[[55] * 3, [255] * 3]]
    assert read_picture(saved(Image.new("1", (1, 1), 1), "PNG")).pixels.tolist() == [[255]]


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "deep"])
def test_a_truncated_file_is_refused(kind):
    data = deep_png(noise(3, np.uint16)) if kind == "deep" else saved(Image.fromarray(noise(3)), kind)
    for length in (0, 10, len(data) // 2, len(data) - 40):
        with pytest.raises(RegrowError, match=r"truncated|cut short"):
            read_picture(data[:length])


@pytest.mark.parametrize("side", [13_300, 100_000])
def test_too_many_pixels_are_refused(side):
    with pytest.raises(RegrowError, match="175 megapixels"):
        read_picture(deep_png(noise(1, np.uint16), size=(side, side)))


@pytest.mark.parametrize(
    ("name", "pixels", "cause"),
    [("a.jpg", noise(4), "transparency"), ("a.webp", noise(3, np.uint16), "16 bits"), ("a.txt", noise(3), "end the")],
)
def test_a_format_that_would_lose_something_is_refused(name, pixels, cause, tmp_path):
    with pytest.raises(RegrowError, match=cause):
        write_picture(tmp_path / name, Picture(pixels))
    assert not list(tmp_path.iterdir())


def test_a_folder_gives_its_visible_pictures(tmp_path):
    for name in ("b.JPG", "a.png", "._a.png", "notes.txt", "in/c.png", ".cache/d.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in find_pictures(tmp_path)] == ["a.png", "b.JPG"]
    assert [path.name for path in find_pictures(tmp_path, recursive=True)] == ["a.png", "b.JPG", "c.png"]
    with pytest.raises(RegrowError, match="No such file"):
        find_pictures(tmp_path / "absent")
