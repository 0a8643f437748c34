"""TFLite's fixed-point arithmetic, for the constants and tables that int8 layers are given ahead of time."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..graph import Tensor

Clamp = Literal["none", "relu", "relu6"]

ONE = 2**31 - 1  # with 31 bits after the point


@dataclass(frozen=True)
class Range:
    """An rg_range_t."""

    zero: int
    low: int
    high: int

    @classmethod
    def of(cls, tensor: Tensor, clamp: Clamp) -> "Range":
        six = tensor.zero + int(rounded(np.float32(6) / np.float32(tensor.scale)))
        return cls(tensor.zero, -128 if clamp == "none" else tensor.zero, min(six, 127) if clamp == "relu6" else 127)

    @property
    def c(self) -> str:
        return f"{{{self.zero}, {self.low}, {self.high}}}"

    def clamp(self, values: Any) -> np.ndarray:
        return np.clip(values + self.zero, self.low, self.high)


def rounded(values: Any) -> np.ndarray:
    """To the nearest integer, with halves away from zero."""
    values = np.asarray(values, np.float64)
    return (np.sign(values) * np.floor(np.abs(values).clip(0, 2**53) + 0.5)).astype(np.int64)


def split(real: Any) -> tuple[np.ndarray, np.ndarray]:
    """The multiplier and shift for which `rescale` multiplies by this number."""
    if not (np.abs(real) < 2**30).all():
        raise ValueError("a layer's scales are out of range")
    fraction, exponent = np.frexp(np.asarray(real, np.float64))
    multiplier = rounded(fraction * 2**31)
    carried = multiplier == 2**31
    shift = -exponent.astype(np.int64) - carried
    return np.where(shift > 31, 0, multiplier >> carried), np.where(shift > 31, 0, shift)


def high_product(a: Any, b: Any) -> np.ndarray:
    return (np.asarray(a, np.int64) * b + 2**30) >> 31


def round_shift(values: Any, shift: Any) -> np.ndarray:
    return np.sign(values) * ((np.abs(values) + ((1 << shift) >> 1)) >> shift)


def rescale(values: Any, multiplier: Any, shift: Any) -> np.ndarray:
    raised = np.asarray(values, np.int64) << np.maximum(-shift, 0)
    return round_shift(high_product(raised.clip(-(2**31), ONE), multiplier), np.maximum(shift, 0))


def exp_negative(values: np.ndarray, integer_bits: int) -> np.ndarray:
    """e to the power of values that are not above zero and have 31 - integer_bits bits after the point."""
    quarter = 1 << (29 - integer_bits)
    part = (values & (quarter - 1)) - quarter
    # A Taylor series around -1/8 for the part under a quarter, then a factor for each higher bit.
    x = (part << integer_bits) + 2**28
    square = high_product(x, x)
    series = high_product(round_shift(high_product(square, square), 2) + high_product(square, x), _fixed(1 / 3))
    result = _fixed(math.exp(-1 / 8)) + high_product(_fixed(math.exp(-1 / 8)), x + round_shift(series + square, 1))
    for bit in range(integer_bits + 2):
        factor = _fixed(math.exp(-(2.0 ** (bit - 2))))
        result = np.where((part - values) & (quarter << bit), high_product(result, factor), result)
    return np.where(values == 0, ONE, result)


def sigmoid(values: np.ndarray) -> np.ndarray:
    """From 27 bits after the point to 31."""
    positive = np.minimum(2 * _two_over_one_plus(exp_negative(-np.abs(values), 4)), ONE)
    return np.select([values > 0, values < 0], [positive, ONE - positive], 2**30)


def tanh(values: np.ndarray) -> np.ndarray:
    """From 27 bits after the point to 31."""
    return np.sign(values) * np.minimum(4 * (_two_over_one_plus(exp_negative(-np.abs(values), 5)) - 2**29), ONE)


def input_radius(integer_bits: int, shift: int) -> int:
    """The largest input that stays within that many integer bits, once it is rescaled with this shift."""
    return math.floor(math.ldexp((1 << integer_bits) - 1, 31 - integer_bits + shift))


def _two_over_one_plus(x: np.ndarray) -> np.ndarray:
    """With 29 bits after the point, by three of Newton's steps."""
    half = (x + ONE + 1) >> 1
    guess = _fixed(48 / 17 / 4) + high_product(half, _fixed(-32 / 17 / 4))
    for _ in range(3):
        guess = guess + 4 * high_product(guess, 2**29 - high_product(half, guess))
    return guess


def _fixed(value: float) -> int:
    return round(value * 2**31)
