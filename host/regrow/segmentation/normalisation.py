"""What a model's input expects of a pixel, as a table from each of the 256 values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regrow_codegen.errors import RegrowError, require_choice

from ..inference.engine import Tensor

Values = float | Sequence[float]


@dataclass(frozen=True)
class Normalisation:
    """(pixel - mean) / std, on pixels from 0 to 255, with one value or one for each channel."""

    mean: tuple[float, ...]
    std: tuple[float, ...]

    def __post_init__(self) -> None:
        sized = {len(self.mean), len(self.std)} <= {1, 3}
        if not sized or not np.isfinite([*self.mean, *self.std]).all() or min(self.std) <= 0:
            raise RegrowError(f"mean {self.mean} and std {self.std} need one or three numbers each, with std above 0.")


PRESETS = {
    "0..1": Normalisation((0.0,), (255.0,)),
    "-1..1": Normalisation((127.5,), (127.5,)),
    "0..255": Normalisation((0.0,), (1.0,)),
    "imagenet": Normalisation((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}


def chosen_normalisation(preset: str | None, mean: Values | None, std: Values | None) -> Normalisation | None:
    """What the user asked for, if anything."""
    if mean is None and std is None:
        if preset is not None:
            require_choice("normalise", preset, PRESETS)
        return PRESETS.get(preset or "")
    if preset is not None or mean is None or std is None:
        raise RegrowError("Give either normalise, or both mean and std.")
    try:
        chosen = Normalisation(*(tuple(np.asarray(values, float).ravel().tolist()) for values in (mean, std)))
    except (TypeError, ValueError) as error:
        raise RegrowError(f"mean {mean!r} and std {std!r} must be numbers. Give one or three of each.") from error
    if max(chosen.std) < 1 or 0 < max(chosen.mean) < 1:
        raise RegrowError(
            "mean and std apply to pixels from 0 to 255, and these look made for 0 to 1. Multiply by 255."
        )
    return chosen


def pixel_table(
    tensor: Tensor, channels: int, chosen: Normalisation | None, stored: Normalisation | None, model: str
) -> np.ndarray:
    """256 x `channels` values in the tensor's type. The user's choice goes before the file's."""
    pixels = np.repeat(np.arange(256.0)[:, None], channels, axis=1)
    # A file's normalisation is often that of the float model from which it was quantised; TFLite's own
    # task library passes over it too.
    if chosen is None and _takes_pixels(tensor):
        return (pixels + np.iinfo(tensor.dtype).min).astype(tensor.dtype)
    normalisation = chosen or stored
    if normalisation is None:
        raise RegrowError(
            f"{model} does not say how to normalise its input, and a wrong guess gives a plausible wrong mask. "
            f"Give what it was trained with: --normalise {' | '.join(PRESETS)}, or --mean and --std "
            "(in Python, normalise=, or mean= and std=)."
        )
    if max(len(normalisation.mean), len(normalisation.std)) > channels:
        raise RegrowError(f"{model} takes grey pictures. Give one mean and one std.")
    values = (pixels - normalisation.mean) / normalisation.std
    if tensor.dtype.kind == "f":
        return values.astype(tensor.dtype)
    if not tensor.scale and normalisation != PRESETS["0..255"]:
        raise RegrowError(f"{model} takes plain {tensor.dtype} pixels. Leave out the normalisation, or give 0..255.")
    limits = np.iinfo(tensor.dtype)
    steps = np.rint(values / (tensor.scale or 1) + tensor.zero_point)
    return steps.clip(limits.min, limits.max).astype(tensor.dtype)


def _takes_pixels(tensor: Tensor) -> bool:
    """Whether the 256 steps of a byte input span 0..1, -1..1 or 0..255, so that a step is a pixel value."""
    if tensor.dtype.kind == "f" or tensor.dtype.itemsize > 1:
        return False
    if not tensor.scale:
        return tensor.dtype == np.uint8
    low = (np.iinfo(tensor.dtype).min - tensor.zero_point) * tensor.scale
    span = np.array([low, low + 255 * tensor.scale])
    return any(abs(span - known).max() <= 3 * tensor.scale for known in ((0, 1), (-1, 1), (0, 255), (-128, 127)))
