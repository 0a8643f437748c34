"""The layer that scales each channel: scalers and batch norm, and the way into and out of int8."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..cdata import Table
from ..errors import RegrowError
from ..graph import Layer, Lowered, Site, Tensor


@dataclass(frozen=True, eq=False)
class Scale(Layer):
    """(x - centre) * factor + shift, where the three repeat along the input. With `scale`, that is then quantised."""

    neural: ClassVar[bool] = True

    centre: np.ndarray
    factor: np.ndarray
    shift: np.ndarray
    scale: float = 0.0
    zero: int = 0
    divides: bool = False  # whether it only quantises, by a division as TFLite does

    def __post_init__(self) -> None:
        if not self.centre.shape == self.factor.shape == self.shift.shape == (len(self.centre) or -1,):
            raise ValueError("a scaling's parts do not match")
        if not (np.abs([self.centre, self.factor, self.shift]) < 3e38).all():
            raise RegrowError("The model's scaling is not finite. Train it again.")

    @classmethod
    def of(cls, centre: ArrayLike = 0, factor: ArrayLike = 1, shift: ArrayLike = 0) -> "Scale":
        parts = [np.asarray(part, np.float64).ravel() for part in (centre, factor, shift)]
        rows = np.stack([np.resize(part, np.lcm.reduce([len(part) for part in parts])) for part in parts])
        return cls(*(rows[:, :1] if (rows == rows[:, :1]).all() else rows))

    @classmethod
    def dequantising(cls, source: Tensor) -> "Scale":
        return cls.of(source.zero, source.scale or 1)

    def then(self, other: "Scale") -> "Scale":
        """Both in one layer."""
        period = np.lcm(len(self.centre), len(other.centre))
        centre, factor, shift = (np.resize(part, period) for part in (other.centre, other.factor, other.shift))
        mine = np.resize(self.factor, period), np.resize(self.shift, period)
        return Scale.of(self.centre, mine[0] * factor, (mine[1] - centre) * factor + shift)

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        if inputs[0].size % len(self.centre):
            raise ValueError("a scaling does not match its input")
        return Tensor("int8" if self.scale else "float32", inputs[0].shape, self.scale, self.zero)

    def one_step(self, steps: int) -> "Scale":
        return self

    def tables(self) -> tuple[Table, ...]:
        """Those of an rg_scaling_t, less the ones that would change nothing."""
        centre, factor, shift = self.centre, self.factor, self.shift
        if self.scale:
            factor, shift = factor / self.scale, shift / self.scale + self.zero + 128.5
            if (np.abs(centre * factor) < 4096).all():  # a float then loses nothing that matters
                centre, shift = 0 * centre, shift - centre * factor
        # What a float cannot hold of the centre goes in the shift, if it is enough to matter.
        lost = (centre.astype(np.float32) - centre) * factor
        parts = {"centre": (centre, 0), "factor": (factor, 1), "shift": (shift + lost * (np.abs(lost).max() > 1e-6), 0)}
        return tuple(
            Table(name, values.astype(np.float32), "per channel")
            for name, (values, neutral) in parts.items()
            if (values != neutral).any()
        )

    def lower(self, site: Site) -> Lowered:
        source, output = site.inputs[0], self.output(site.inputs)
        integers = bool(self.scale) and source.dtype != "float32"
        tables = () if self.divides else (self._lines(source),) if integers else self.tables()
        return Lowered(
            "layers/scale.c.j2",
            output,
            f"{source.dtype} to {output.dtype}" + ", per channel" * (len(self.centre) > 1),
            tables,
            {"layer": self, "has": [table.name for table in tables]},
            # A compiler may take floats and 16-bit integers never to share memory.
            leads=(None if source.dtype == "int16" else max(output.nbytes - source.nbytes, 0),),
        )

    def _lines(self, source: Tensor) -> Table:
        """For rg_quantise_integers: the inputs that do not saturate, and the line through them."""
        slope = self.factor / self.scale
        offset = self.shift / self.scale + self.zero - self.centre * slope
        limits, safe = np.iinfo(source.dtype), np.where(slope == 0, 1e-30, slope)
        ends = np.sort([(-128.49 - offset) / safe, (127.49 - offset) / safe], axis=0)
        low, high = np.ceil(ends[0]).clip(limits.min, limits.max), np.floor(ends[1]).clip(limits.min, limits.max)
        high = np.maximum(low, high)
        first, last = (np.clip(end * slope + offset, -128.49, 127.49) + 0.5 for end in (low, high))
        step = np.trunc((last - first) / np.maximum(high - low, 1) * 2**16)
        rows = np.column_stack([low, high, step, np.floor(first * 2**16)])
        return Table("lines", rows.ravel().astype(np.int32), "per channel, as rg_quantise_integers describes")
