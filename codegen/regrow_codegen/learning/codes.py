"""The codes of rg_codes.h, for samples and thresholds that reach a device as constants."""

import numpy as np

from ..trees.splits import float_below, keys_of, values_of
from .grid import from_steps, to_steps
from .shape import Shape


def top_code(shape: Shape) -> int:
    return int(np.iinfo(shape.code).max)


def sample_codes(shape: Shape, rows: np.ndarray) -> np.ndarray:
    floats = shape.input == "float32"
    if shape.grid:
        steps = np.floor(to_steps(shape.grid, np.nan_to_num(rows)) + 0.5)
        codes = steps.clip(0, top_code(shape) - floats).astype(shape.code)
    else:
        codes = keys_of((rows + 0.0 if floats else rows.round()).astype(shape.input))
    return np.where(np.isnan(rows), codes.dtype.type(top_code(shape)), codes)


def threshold_values(shape: Shape, features: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Thresholds in the inputs' own units that send every input the way these codes do."""
    floats = shape.input == "float32"
    if shape.grid:
        # An input half a step above a code rounds up, so the threshold lies just under that.
        edge = from_steps(np.array(shape.grid)[features], codes + 0.5)
        values = float_below(np.nextafter(edge, -np.inf)) if floats else np.ceil(edge) - 0.5
    else:
        values = values_of(codes, shape.input) + (0 if floats else 0.5)
    return np.where(codes >= top_code(shape) - (floats and bool(shape.grid)), np.inf, values).astype(np.float64)


def threshold_codes(shape: Shape, features: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The inverse of `threshold_values`. On a grid, a threshold moves to the nearest edge between steps."""
    if shape.grid:
        steps = np.floor(to_steps(np.array(shape.grid)[features], values))
        return steps.clip(0, top_code(shape)).astype(shape.code)
    if shape.input == "float32":
        return keys_of(float_below(values))
    bounds = np.iinfo(shape.input)
    return keys_of(np.floor(values).clip(bounds.min, bounds.max).astype(shape.input))
