"""The layer that picks columns and replaces listed values: imputers and category encoders."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..cdata import Table, float_bits, narrow
from ..graph import Layer, Lowered, Site, Tensor

NAN_BITS = 0x7FC0_0000
UNCHANGED = 0xFFFF_FFFF


@dataclass(frozen=True)
class Recoding:
    """One output column."""

    input: int  # which of the layer's inputs
    source: int  # which value of it
    listed: tuple[float, ...] = ()  # NaN may be among them
    replacement: tuple[float, ...] = ()
    otherwise: float | None = None  # None passes other values unchanged

    @property
    def is_copy(self) -> bool:
        return not self.listed and self.otherwise is None


@dataclass(frozen=True)
class Recode(Layer):
    columns: tuple[Recoding, ...]

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        return Tensor("float32", (len(self.columns),))

    def lower(self, site: Site) -> Lowered:
        columns = self.columns
        if any(not 0 <= column.source < site.inputs[column.input].size for column in columns):
            raise ValueError("a column reads a feature that the layer is not given")
        entries = [sorted(zip(_bits(c.listed), _bits(c.replacement), strict=True)) for c in columns]
        pairs = np.array([pair for column in entries for pair in column], np.uint32).reshape(-1, 2)
        otherwise = [UNCHANGED if c.otherwise is None else _bits((c.otherwise,))[0] for c in columns]
        return Lowered(
            "layers/recode.c.j2",
            self.output(site.inputs),
            f"{sum(not column.is_copy for column in columns)} columns imputed or encoded",
            (
                Table("source", narrow([column.source for column in columns]), "per column: its input"),
                Table("first", narrow(np.cumsum([0, *map(len, entries)])), "per column: its first entry"),
                Table("listed", pairs[:, 0], "per entry: the bits of the value to replace"),
                Table("replacement", pairs[:, 1], "per entry"),
                Table("otherwise", np.array(otherwise, np.uint32), "per column: what other values become"),
            ),
            {"runs": [(key, len(list(run))) for key, run in groupby(column.input for column in columns)]},
        )


def _bits(values: tuple[float, ...]) -> list[int]:
    return np.where(np.isnan(values), NAN_BITS, float_bits(np.add(values, 0.0))).tolist()
