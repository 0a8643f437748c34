"""The upscaler that users call: any picture in memory, tile by tile."""

import functools
import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numba
import numpy as np

from regrow_codegen.errors import RegrowError

from . import alpha
from .bank import Bank, check_preset, load_bank, preset_path
from .cpu import CpuStages
from .jpeg import looks_like_jpeg
from .lookup import Lookup, lay_out
from .pipeline import Stages, double, halo_of
from .tiles import MAX_THREADS, Box, cut, share_out, with_halo

MAX_RESULT_PIXELS = 2_000_000_000
_CPU = CpuStages()


class Upscaler:
    """Enlarges pictures with a preset's bank, or with `bank`, which is a Bank or the path of one.

    `threads` defaults to Numba's count. Without `backoff`, rare codes get plain Lanczos, as in the paper.
    """

    def __init__(
        self,
        preset: str = "fast",
        *,
        bank: Bank | str | os.PathLike[str] | None = None,
        device: str = "cpu",
        threads: int | None = None,
        backoff: bool = True,
    ) -> None:
        check_preset(preset)
        if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
            raise RegrowError(f"Cannot use {threads!r} threads. Ask for 1 to {MAX_THREADS}.")
        self.bank = bank if isinstance(bank, Bank) else load_bank(preset_path(preset) if bank is None else bank)
        self.device, self.threads, self.backoff = device, 1 if device == "cuda" else threads, backoff
        self._stages = _stages_of(device)
        self._chains: dict[str, list[Lookup]] = {}

    def __reduce__(self) -> tuple[Callable[[], "Upscaler"], tuple[()]]:
        """So that it can go to another process, without its threads' planes."""
        settings: dict[str, Any] = {name: getattr(self, name) for name in ("bank", "device", "threads", "backoff")}
        return functools.partial(Upscaler, **settings), ()

    def upscale(
        self,
        image: np.ndarray,
        scale: int = 2,
        *,
        source: str = "auto",
        progress: Callable[[float], None] | None = None,
    ) -> np.ndarray:
        """Takes uint8 or uint16, H x W or H x W x 1 to 4 with alpha last, and returns it at `scale` times the size.

        `source` is "clean", "jpeg", or "auto" to tell from the pixels. `progress` is called with the share done.
        """
        threads = self.threads or min(numba.get_num_threads(), MAX_THREADS)
        return self._run(self._stages, image, scale, source, threads, progress)

    def source_of(self, image: np.ndarray) -> str:
        """The filters that source="auto" takes for this picture: "clean" or "jpeg"."""
        pixels = _checked(image)
        colour = pixels[..., : 1 if pixels.shape[2] < 3 else 3]
        return "jpeg" if self.bank.jpeg and looks_like_jpeg(colour, _CPU) else "clean"

    def time_stages(self, image: np.ndarray, scale: int = 2) -> dict[str, float]:
        """The seconds that each stage takes for this picture, on one thread."""
        timed: Any = _Timed(self._stages)
        self._run(timed, image, scale, "auto", 1, None)
        return dict(timed.seconds)

    def chain(self, source: str) -> list[Lookup]:
        if source not in ("clean", "jpeg"):
            raise RegrowError(f"There is no source {source!r}. Use auto, clean or jpeg.")
        if source not in self._chains:
            tables = self.bank.jpeg if source == "jpeg" else self.bank.clean
            if not tables:
                raise RegrowError("This bank was trained without JPEG. Use the source auto or clean.")
            self._chains[source] = [lay_out(table, self.backoff) for table in tables]
        return self._chains[source]

    def _run(
        self,
        stages: Stages,
        image: np.ndarray,
        scale: int,
        source: str,
        threads: int,
        progress: Callable[[float], None] | None,
    ) -> np.ndarray:
        pixels, scale = _checked(image), check_scale(scale)
        height, width, channels = pixels.shape
        if height * width * scale**2 > MAX_RESULT_PIXELS:
            raise RegrowError(
                f"{width} x {height} at x{scale} is past the limit of {MAX_RESULT_PIXELS // 10**6:,} megapixels. "
                "Crop it."
            )
        chains = [self.chain(self.source_of(pixels) if source == "auto" else source)]
        if scale == 4:
            chains.append(self.chain("clean"))
        try:
            out = np.empty((scale * height, scale * width, channels), pixels.dtype)
        except MemoryError as error:
            raise RegrowError(f"{width} x {height} at x{scale} does not fit in memory. Crop it.") from error

        def work(box: Box) -> None:
            if channels in (2, 4):
                _enlarge_with_alpha(stages, pixels, box, chains, self.chain("clean"), box.times(scale).of(out))
            else:
                _enlarge(stages, pixels, box, chains, out, scale * box.top, scale * box.left)

        rows, columns = stages.tile
        share_out(work, cut(pixels.shape, (rows, columns * 2 // scale), threads), threads, progress)
        return out if np.ndim(image) == 3 else out[..., 0]


def check_scale(scale: int) -> int:
    if scale not in (2, 4):
        raise RegrowError(f"Cannot upscale by {scale!r}. Use 2 or 4.")
    return int(scale)


def _stages_of(device: str) -> Stages:
    if device == "cpu":
        return _CPU
    if device != "cuda":
        raise RegrowError(f"There is no device {device!r}. Use cpu or cuda.")
    from .gpu import CudaStages

    return CudaStages()


def _checked(image: np.ndarray) -> np.ndarray:
    if getattr(image, "mode", "L") not in ("L", "LA", "RGB", "RGBA", "I;16"):
        raise RegrowError("The values of this Pillow image are not grey or RGB. Call convert('RGB') on it first.")
    pixels = np.asarray(image)
    if pixels.dtype.kind != "u" or pixels.itemsize > 2:
        raise RegrowError(f"Expected an array of uint8 or uint16 pixels, but got {pixels.dtype}. Convert it first.")
    if pixels.ndim not in (2, 3) or not pixels.size or (pixels.ndim == 3 and pixels.shape[2] > 4):
        raise RegrowError(f"Expected H x W, or H x W x 1 to 4 channels, but the shape is {pixels.shape}.")
    return np.atleast_3d(pixels.astype(pixels.dtype.newbyteorder("="), copy=False))


def _enlarge(
    stages: Stages, pixels: np.ndarray, box: Box, chains: Sequence[list[Lookup]], out: np.ndarray, top: int, left: int
) -> None:
    """Doubles the box once for each chain. Only this box is ever held at the size in between."""
    *earlier, last = chains
    if earlier:
        near = box.grown(-(-halo_of(last) // 2), pixels)
        pixels, box = _enlarged(stages, pixels, near, earlier), box.within(near).times(2)
    double(stages, with_halo(pixels, box, halo_of(last)), last, out, top, left)


def _enlarged(stages: Stages, pixels: np.ndarray, box: Box, chains: Sequence[list[Lookup]]) -> np.ndarray:
    out = np.empty((*box.times(2 ** len(chains)).shape, pixels.shape[2]), pixels.dtype)
    _enlarge(stages, pixels, box, chains, out, 0, 0)
    return out


def _enlarge_with_alpha(
    stages: Stages, pixels: np.ndarray, box: Box, chains: Sequence[list[Lookup]], clean: list[Lookup], out: np.ndarray
) -> None:
    near = box.grown(sum(map(halo_of, chains)) + alpha.REACH, pixels)
    colour = _enlarged(stages, alpha.visible_colour(near.of(pixels)), box.within(near), chains)
    opacity = _enlarged(stages, pixels[..., -1:], box, [clean] * len(chains))
    cv2.mixChannels([colour, opacity], [out], np.arange(out.shape[2]).repeat(2).tolist())


class _Timed:
    """Stands in for the stages, and adds up the time of each."""

    def __init__(self, stages: Stages) -> None:
        self._stages, self.tile = stages, stages.tile
        self.seconds: dict[str, float] = defaultdict(float)

    def __getattr__(self, name: str) -> Callable[..., object]:
        return functools.partial(self._call, name)

    def _call(self, name: str, *arguments: object) -> object:
        start = time.perf_counter()
        result = getattr(self._stages, name)(*arguments)
        self._stages.wait()
        self.seconds[name] += time.perf_counter() - start
        return result
