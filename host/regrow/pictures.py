"""Finding, reading and writing picture files, with their depth, alpha and colour profile."""

import io
import os
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageOps, UnidentifiedImageError

from regrow_codegen.errors import RegrowError

from .files import read_file

MAX_PIXELS = 175_000_000  # just under the size at which Pillow refuses
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF", "PPM", "AVIF")
_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".ppm", ".pgm", ".avif"}
_LONGEST_SIDE = {".png": 1_000_000, ".jpg": 65_500, ".jpeg": 65_500, ".webp": 16_383, ".tif": 1 << 30, ".tiff": 1 << 30}
_JPEG_QUALITY = 95
# Pillow's PNG encoder is several times slower, and it holds a copy of RGB pixels at four bytes each.
_OPENCV_SETTINGS = {
    ".png": [],
    ".jpg": [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY],
    ".jpeg": [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY],
    ".webp": [cv2.IMWRITE_WEBP_QUALITY, 101],  # lossless
}
# For each EXIF orientation: transpose, then the step through the rows and through the columns.
_TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright uint8 or uint16 pixels: H x W for grey, or H x W x 2, 3 or 4 for grey with alpha, RGB and RGBA."""

    pixels: np.ndarray
    profile: bytes | None = None  # ICC
    frames: int = 1  # in the file; the pixels are those of the first

    @property
    def channels(self) -> int:
        return 1 if self.pixels.ndim == 2 else self.pixels.shape[2]

    @property
    def rgb_profile(self) -> bytes | None:
        """The profile that goes with `rgb()`."""
        return self.profile if self.channels > 2 else None

    def rgb(self) -> np.ndarray:
        """H x W x 3 in 8 bits, over white where it is transparent."""
        pixels = self.pixels if self.pixels.dtype == np.uint8 else cv2.convertScaleAbs(self.pixels, alpha=1 / 257)
        if self.channels == 3:
            return pixels
        if self.channels == 1:
            return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
        top = Image.fromarray(pixels)
        sheet = Image.new("RGB", top.size, "white")
        sheet.paste(top, mask=top)
        return np.asarray(sheet)


def find_pictures(folder: str | os.PathLike[str], recursive: bool = False) -> list[Path]:
    """The picture files of a folder, sorted, without hidden ones."""

    def refuse(error: OSError) -> None:
        raise RegrowError(f"Cannot list {error.filename}: {error.strerror}. Check the path.") from error

    found: list[Path] = []
    for place, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if recursive and not name.startswith(".")]
        found += [Path(place, name) for name in names if name[0] != "." and Path(name).suffix.lower() in _SUFFIXES]
    if not found:
        raise RegrowError(f"{folder} holds no pictures. Name a folder with {', '.join(_FORMATS)} files.")
    return sorted(found)


def read_picture(source: str | os.PathLike[str] | bytes, name: str = "The upload") -> Picture:
    """Reads a file, or the bytes of one, which messages then call `name`. The pixels may be read-only."""
    data, name = (source, name) if isinstance(source, bytes) else (read_file(source), str(source))
    too_many = f"{name} has more than the limit of {MAX_PIXELS // 10**6} megapixels. Crop it or shrink it."
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise RegrowError(too_many)
            if image.mode == "F" or (image.mode == "I" and image.format != "PPM"):
                raise RegrowError(f"{name} has float, signed or 32-bit samples. Save it with 8 or 16 bits.")
            return _decode(image, data)
    except RegrowError:
        raise
    except Image.DecompressionBombError as error:
        raise RegrowError(too_many) from error
    except UnidentifiedImageError as error:
        raise RegrowError(
            f"{name} is not a picture, or is cut short. Use a whole {', '.join(_FORMATS)} file."
        ) from error
    except MemoryError as error:
        raise RegrowError(f"{name} does not fit in memory. Crop it or shrink it.") from error
    except Exception as error:  # the decoders raise many kinds
        raise RegrowError(f"{name} is truncated or damaged ({str(error).strip()}). Copy or save it again.") from error


def _decode(image: ImageFile.ImageFile, data: bytes) -> Picture:
    frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # a camera's JPEG may carry previews
    profile = image.info.get("icc_profile") or None
    layout = str(image.tile[0].args) if image.tile else ""
    if image.mode in ("RGB", "RGBA") and any(mark in layout for mark in (";16B", ";16L", ";16N", ", 65535)")):
        return Picture(_decode_deep_colour(image, data, grey="LA;16" in layout), profile, frames)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        pixels = np.asarray(image).astype(np.uint16, copy=False)
        if "transparency" in image.info:
            pixels = np.dstack([pixels, (pixels != image.info["transparency"]) * np.uint16(65535)])
        return Picture(pixels, profile, frames)
    if image.mode == "CMYK" and profile:
        converted = ImageCms.profileToProfile(
            image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
        return Picture(np.asarray(converted), None, frames)
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
    return Picture(np.asarray(image if image.mode == mode else image.convert(mode)), profile, frames)


def _decode_deep_colour(image: Image.Image, data: bytes, grey: bool) -> np.ndarray:
    """Pillow checks the file, but would keep only 8 of its 16 bits."""
    image.load()
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)  # gone from a TIFF, which both decoders turn
    image.close()
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its 16-bit samples do not decode")
    transpose, down, across = _TURNS.get(orientation, (0, 1, 1))
    order = [0, 3] if grey else [2, 1, 0, 3][: pixels.shape[2]]
    return np.take((pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::across], order, axis=2)


def check_writable(path: Path, picture: Picture, scale: int = 1) -> None:
    """Refuses a file name whose format cannot hold the picture, at `scale` times its size."""
    suffix, deep = path.suffix.lower(), picture.pixels.dtype != np.uint8
    if suffix not in _LONGEST_SIDE:
        raise RegrowError(f"Cannot write {path}: end the name in .png, .jpg, .webp or .tif.")
    if deep and picture.channels == 2 and picture.profile:
        raise RegrowError(f"Cannot write {path}: 16-bit grey with alpha cannot keep its profile. Convert it to RGBA.")
    if max(picture.pixels.shape[:2]) * scale > _LONGEST_SIDE[suffix]:
        raise RegrowError(f"Cannot write {path}: its format ends at {_LONGEST_SIDE[suffix]:,} pixels a side. Crop it.")
    if deep and picture.channels > 2 and not _is_sound(picture):
        raise RegrowError(f"Cannot write {path}: the colour profile is damaged. Remove or replace it in the input.")
    jpeg, tiff = suffix.startswith(".j"), suffix.startswith(".t")
    if tiff and picture.pixels.nbytes * scale**2 > 4e9:
        raise RegrowError(f"Cannot write {path}: a TIFF ends at 4 GB. Use .png.")
    losses = {
        "transparency": jpeg and picture.channels in (2, 4),
        "16 bits": deep and (jpeg or suffix == ".webp"),
        "a grey profile": suffix == ".webp" and picture.channels < 3 and picture.profile,
        "the profile of 16-bit colour": tiff and deep and picture.channels > 1 and picture.profile,
    }
    for what, lost in losses.items():
        if lost:
            raise RegrowError(f"Cannot write {path}: it would lose {what}. Use .png.")
    if path.is_dir():
        raise RegrowError(f"Cannot write {path}: it is a folder. Name a file.")


def write_picture(path: str | os.PathLike[str], picture: Picture, consume: bool = False) -> None:
    """Writes the whole file or nothing, in the format of its suffix. `consume` spoils the pixels, to save a copy."""
    path = Path(path)
    check_writable(path, picture)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", suffix=".part", dir=path.parent) as folder:
            part = Path(folder, f"picture{path.suffix.lower()}")
            _encode(part, picture, consume)
            with part.open("rb+") as file:
                os.fsync(file.fileno())
            part.replace(path)
    except OSError as error:
        raise RegrowError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def _is_sound(picture: Picture) -> bool:
    """OpenCV's libpng stops at a profile of the wrong length, and Pillow copies any."""
    size, header = len(picture.profile or b""), picture.profile or b""
    return not size or (size >= 132 and int.from_bytes(header[:4]) == size and (header[8] < 4 or size % 4 == 0))


def _encode(path: Path, picture: Picture, consume: bool) -> None:
    pixels, channels, deep = picture.pixels, picture.channels, picture.pixels.dtype != np.uint8
    by_opencv = (deep and channels > 1) or (path.suffix in _OPENCV_SETTINGS and channels != 2 and _is_sound(picture))
    if not by_opencv:
        quality = {"quality": _JPEG_QUALITY} if path.suffix.startswith(".j") else {}
        Image.fromarray(pixels).save(path, None, icc_profile=picture.profile, lossless=True, **quality)
        return
    if channels == 2:
        pixels = np.take(pixels, [0, 0, 0, 1], axis=2)
    elif channels > 2:
        swap = cv2.COLOR_RGB2BGR if channels == 3 else cv2.COLOR_RGBA2BGRA
        pixels = _swap(pixels if consume else pixels.copy(), swap)
    profiles = [np.frombuffer(picture.profile, np.uint8)] if picture.profile else []
    kinds, settings = [cv2.IMAGE_METADATA_ICCP] * len(profiles), _OPENCV_SETTINGS.get(path.suffix, [])
    if not cv2.imwriteWithMetadata(os.fsencode(path), pixels, kinds, profiles, settings):  # type: ignore[call-overload]
        raise OSError("the encoder failed, or the disk is full")


def _swap(pixels: np.ndarray, code: int) -> np.ndarray:
    for top in range(0, len(pixels), 256):  # in strips, since OpenCV copies a source that is also the target
        pixels[top : top + 256] = cv2.cvtColor(pixels[top : top + 256], code)
    return pixels
