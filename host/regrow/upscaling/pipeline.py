"""The order of the stages that double one tile, whichever device runs them."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from .lookup import Lookup

GREY = (np.uint16(256),)
COLOUR = (np.uint16(77), np.uint16(150), np.uint16(29))  # BT.601
Plane = Any  # an array on the stages' device


class Stages(Protocol):
    """No stage looks past its input, so each result is smaller than the last, and a tile brings its own border."""

    tile: tuple[int, int]  # the most rows and columns that suit the device

    def wait(self) -> None: ...
    def load(self, tile: np.ndarray) -> Plane: ...
    def luma(self, tile: Plane) -> Plane: ...
    def lanczos(self, luma: Plane) -> Plane: ...
    def classify(self, plane: Plane, lookup: Lookup) -> Plane: ...
    def filter(self, plane: Plane, slots: Plane, lookup: Lookup) -> Plane: ...
    def synthesise(self, estimate: Plane, detail: Plane, lookup: Lookup) -> Plane: ...
    def store(
        self, tile: Plane, base: Plane, estimate: Plane, halo: int, out: np.ndarray, top: int, left: int
    ) -> None: ...


def mixing(tile: Plane) -> tuple[tuple[np.uint16, ...], int]:
    """The weights of a tile's channels in luma, and how many bits its samples lack of 16."""
    return GREY if tile.shape[2] == 1 else COLOUR, 16 - 8 * tile.dtype.itemsize


def halo_of(chain: Sequence[Lookup]) -> int:
    """How many pixels of the input, on each side, a part of the result depends on."""
    return 3 + -(-sum(lookup.inset for lookup in chain) // 2)


def estimate_luma(stages: Stages, luma: Plane, chain: Sequence[Lookup]) -> tuple[Plane, Plane]:
    """Luma at twice the size: by Lanczos, and after the tables."""
    base = estimate = stages.lanczos(luma)
    for lookup in chain:
        plane = luma if lookup.step == 2 else estimate
        detail = stages.filter(plane, stages.classify(plane, lookup), lookup)
        estimate = stages.synthesise(estimate, detail, lookup)
    return base, estimate


def double(stages: Stages, tile: np.ndarray, chain: Sequence[Lookup], out: np.ndarray, top: int, left: int) -> None:
    """Writes what lies inside the halo of an H x W x 1 or 3 tile, at twice the size, from out[top, left] on."""
    loaded = stages.load(tile)
    base, estimate = estimate_luma(stages, stages.luma(loaded), chain)
    stages.store(loaded, base, estimate, halo_of(chain), out, top, left)
