"""Holds the CUDA back end to the CPU's result, and times its kernels and its transfers apart. It needs a GPU."""

import os
import timeit

import numpy as np
from numba import cuda

from regrow.pictures import read_picture
from regrow.upscaling import Upscaler
from regrow.upscaling.bank import PRESETS
from regrow.upscaling.gpu import CudaStages
from regrow.upscaling.metrics import studio_luma
from regrow.upscaling.pipeline import Plane, estimate_luma, halo_of
from regrow.upscaling.tiles import Box, with_halo

from .report import at_most, finish, print_table
from .upscaling_pictures import data_path

_ROUNDS = 20


@cuda.jit
def _stall(milliseconds: int) -> None:
    for _ in range(10 * milliseconds):
        cuda.nanosleep(100_000)  # type: ignore[call-arg]


def times(upscaler: Upscaler, pixels: np.ndarray) -> tuple[tuple[int, int] | None, list[float]]:
    """The tuned block, and the milliseconds of the kernels, the upload, the download and a whole call."""
    stages, chain = CudaStages(), upscaler.chain("clean")
    tile = with_halo(pixels, Box(0, pixels.shape[0], 0, pixels.shape[1]), halo_of(chain))
    loaded = stages.load(tile)

    def kernels() -> Plane:
        return stages.compose(loaded, *estimate_luma(stages, stages.luma(loaded), chain), halo_of(chain))

    result, start, stop = kernels(), cuda.event(), cuda.event()
    _stall[1, 1](200)  # the launches queue up behind it, so that Python's time between them is not counted
    start.record()
    for _ in range(_ROUNDS):
        kernels()
    stop.record()
    stop.synchronize()
    host = result.copy_to_host()
    calls = (
        lambda: (stages.load(tile), cuda.synchronize()),
        lambda: result.copy_to_host(host),
        lambda: upscaler.upscale(pixels),
    )
    others = [1000 * min(timeit.repeat(call, number=1, repeat=_ROUNDS)) for call in calls]
    return stages.block, [start.elapsed_time(stop) / _ROUNDS, *others]


def main() -> None:
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") != "0" or not cuda.is_available():
        raise SystemExit("This benchmark needs a real GPU.")
    colour, rows = read_picture(data_path("images/kodak/kodim13.png")).rgb(), []
    for preset in PRESETS:
        upscaler = Upscaler(preset, device="cuda")
        for name, pixels in (("grey", studio_luma(colour)), ("RGB", colour)):
            apart = np.abs(upscaler.upscale(pixels).astype(int) - Upscaler(preset).upscale(pixels)).max()
            at_most(f"{preset}, {name}: grey levels from the CPU", int(apart), 1)
            block, milliseconds = times(upscaler, pixels)
            rows.append([preset, name, block, *(f"{figure:.3f}" for figure in milliseconds)])
            if preset == "fast":
                at_most(f"fast, {name}: kernel ms", milliseconds[0], 0.15)
    print_table("Milliseconds for 768x512", ["preset", "input", "block", "kernels", "upload", "download", "call"], rows)
    finish()


if __name__ == "__main__":
    main()
