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
            factor, shift = factor / self.scale, shift / self.scale + self.zero + 0.5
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
        """For rg_quantise_integers. No line need be steeper than the whole range in one unit."""
        slope = (self.factor / self.scale).clip(-255, 255)
        start, limits = self.shift / self.scale + self.zero + 0.5 - self.centre * slope, np.iinfo(source.dtype)
        columns = [slope * 2**14, start.clip(-(2**16), 2**16) * 2**14]
        if source.dtype == "int16":
            ends = np.sort((np.array([[-128], [128]]) - start) / np.where(slope == 0, 1e-30, slope), axis=0)
            low, high = np.floor(ends[0]).clip(limits.min, limits.max), np.ceil(ends[1]).clip(limits.min, limits.max)
            steps = np.round(slope * 2**22)
            columns = [steps, np.round((low * slope + start).clip(-384, 384) * 2**22) - low * steps, low, high]
        rows = np.column_stack(columns).round().astype(np.int64)
        return Table("lines", rows.ravel().astype(np.uint32), "per channel, as rg_quantise_integers describes")
