"""The 16 symmetries of a window, 8 flips and turns with and without inversion, and what they do to codes.

A bank keeps one filter for all the codes that these take into each other, so each sample trains 16 codes.
"""

import numpy as np

from .pixel import RING

TURNS = 8


def moves(side: int) -> np.ndarray:
    """Row t says, for each place of a square that has had turn t, where its value came from."""
    square = np.arange(side * side).reshape(side, side)
    return np.array([s[::down, ::across].ravel() for s in (square, square.T) for down in (1, -1) for across in (1, -1)])


def _byte_moves() -> np.ndarray:
    places = np.array(RING) @ [3, 1] + 4
    sources = (moves(3)[:, places, None] == places).argmax(axis=2)
    turned = ((np.arange(256)[:, None, None] >> sources & 1) << np.arange(8)).sum(axis=2).T
    return np.vstack([turned, 255 - turned])


_BYTES = _byte_moves()
_BYTES_BACK = _BYTES.argsort(axis=1)
WINDOW_MOVES = np.delete(moves(5), 12, axis=1)
NEIGHBOUR_MOVES = WINDOW_MOVES - (WINDOW_MOVES > 12)


def to_keys(codes: np.ndarray) -> np.ndarray:
    """The bytes of each code in the order that backing off keeps them: inner mean, centre, outer mean."""
    return (codes & 0xFF) << 16 | codes >> 8 & 0xFF00 | codes >> 8 & 0xFF


def images(keys: np.ndarray, length: int, back: bool = False) -> np.ndarray:
    """16 rows: what each symmetry makes of keys of `length` bytes, or with `back`, what it makes into them."""
    table = _BYTES_BACK if back else _BYTES
    return np.sum([table[:, keys >> shift & 0xFF] << shift for shift in range(0, 8 * length, 8)], axis=0)
