"""The stages of the pipeline on an NVIDIA GPU: device memory, transfers, launches and the choice of block size."""

import importlib.util
import threading
import time
import warnings
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike

from regrow_codegen.errors import RegrowError

from .lookup import Lookup
from .pipeline import GREY, Plane, mixing

if not importlib.util.find_spec("numba_cuda"):
    raise RegrowError("The cuda device needs numba-cuda. In Regrow's clone, run: pip install '.[upscale,cuda]'")

from numba import cuda

from . import gpu_kernels

_WORTH_TUNING = 1 << 16  # pixels
_TRIALS = 5


class CudaStages(threading.local):
    """As on the CPU, each thread has its own planes. `block` is tuned on the first tile that is large enough."""

    tile = (2048, 2048)

    def __init__(self) -> None:
        if not cuda.is_available():
            raise RegrowError("No CUDA device can be used here. Check the GPU and its driver, or use the cpu device.")
        self.block: tuple[int, int] | None = None
        self._passes = 0  # over the current tile
        self._planes: dict[str, tuple[object, Plane]] = {}
        self._tables: WeakKeyDictionary[Lookup, list[Plane]] = WeakKeyDictionary()

    def _plane(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.int16) -> Plane:
        if name not in self._planes or self._planes[name][0] != (shape, dtype):
            self._planes[name] = ((shape, dtype), cuda.device_array(shape, dtype))
        return self._planes[name][1]

    def _launch(self, kernel: Any, rows: int, columns: int, *arguments: object) -> None:
        across, down = block = self.block or gpu_kernels.BLOCKS[0]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # that a small picture leaves the GPU idle
            kernel[(-(-columns // across), -(-rows // down)), block](*arguments)

    def _tune(self, *launch: Any) -> None:
        seconds = {}
        for self.block in gpu_kernels.BLOCKS:
            self._launch(*launch)
            self.wait()
            start = time.perf_counter()
            for _ in range(_TRIALS):
                self._launch(*launch)
            self.wait()
            seconds[self.block] = time.perf_counter() - start
        self.block = min(seconds, key=seconds.__getitem__)

    def wait(self) -> None:
        cuda.synchronize()

    def load(self, tile: np.ndarray) -> Plane:
        out = self._plane("tile", tile.shape, tile.dtype)
        out.copy_to_device(tile)
        return out

    def luma(self, tile: Plane) -> Plane:
        (mix, narrow), out = mixing(tile), self._plane("luma", tile.shape[:2])
        self._launch(gpu_kernels.luma, *out.shape, tile, mix, 1 << narrow, out)
        return out

    def lanczos(self, luma: Plane) -> Plane:
        rows, columns = luma.shape[0] - 6, luma.shape[1] - 6
        out = self._plane("base", (2 * rows, 2 * columns))
        self._launch(gpu_kernels.lanczos, rows, columns, luma, out)
        self._passes = 0
        return out

    def classify(self, plane: Plane, lookup: Lookup) -> None:
        """`filter` does it, in the same kernel."""

    def filter(self, plane: Plane, slots: None, lookup: Lookup) -> Plane:
        if lookup not in self._tables:
            self._tables[lookup] = list(
                map(cuda.to_device, (lookup.prefixes, lookup.slots, lookup.filters.view(np.int32)))
            )
        self._passes += 1
        rows, columns = plane.shape[0] - 4, plane.shape[1] - 4
        out = self._plane(f"patches {self._passes}", (gpu_kernels.OUTPUTS, rows, columns))
        launch = (gpu_kernels.patches, rows, columns, plane, *self._tables[lookup], lookup.shift, out)
        if self.block is None and rows * columns >= _WORTH_TUNING:
            self._tune(*launch)
        self._launch(*launch)
        return out

    def synthesise(self, estimate: Plane, detail: Plane, lookup: Lookup) -> Plane:
        out = self._plane(f"estimate {self._passes}", tuple(side - 2 * lookup.inset for side in estimate.shape))
        self._launch(gpu_kernels.synthesise, *out.shape, estimate, lookup.inset, detail, lookup.step, out)
        return out

    def compose(self, tile: Plane, base: Plane, estimate: Plane, halo: int) -> Plane:
        """The tile's result, still on the device."""
        rows, columns = tile.shape[0] - 2 * halo, tile.shape[1] - 2 * halo
        out = self._plane("result", (2 * rows, 2 * columns, tile.shape[2]), tile.dtype)
        inset = estimate.shape[0] // 2 - rows
        mix, narrow = mixing(tile)
        if mix == GREY and narrow:  # luma holds all of it
            self._launch(gpu_kernels.store_luma, *out.shape[:2], estimate, inset, out)
        else:
            self._launch(gpu_kernels.store_channels, rows, columns, tile, base, estimate, halo - 3, inset, narrow, out)
        return out

    def store(self, tile: Plane, base: Plane, estimate: Plane, halo: int, out: np.ndarray, top: int, left: int) -> None:
        result = self.compose(tile, base, estimate, halo)
        target = out[top : top + result.shape[0], left : left + result.shape[1]]
        if target.flags.c_contiguous:
            result.copy_to_host(target)
        else:
            target[:] = result.copy_to_host()
