"""The layer that turns a window of sensor samples into statistics and band energies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from ..cdata import Member, Struct, Table
from ..errors import RegrowError
from ..graph import Layer, Lowered, Site, Tensor
from .forest import Forest

# In the order of their bits in rg_features.h.
Statistic = Literal["mean", "std", "min", "max", "rms", "step", "zero_crossings", "mean_crossings"]
STATISTICS: tuple[Statistic, ...] = get_args(Statistic)

MAX_LENGTH = 8192  # of a window, and of a hop
MAX_CHANNELS = 128
MAX_BANDS = 24


@dataclass(frozen=True)
class Features(Layer):
    """Its signals are the channels, then the magnitudes. Each gives its statistics, then its bands."""

    length: int
    channels: tuple[str, ...]
    magnitudes: tuple[tuple[int, ...], ...]  # each the three channels of a vector
    statistics: tuple[Statistic, ...]
    bands: int
    unused: tuple[int, ...] = ()  # outputs that no layer reads, which are not computed
    keeps: bool = False  # whether it takes one sample at a time, into a ring

    def __post_init__(self) -> None:
        for what, count, least, most in (
            ("samples", self.length, 2, MAX_LENGTH),
            ("channels", len(self.channels), 1, MAX_CHANNELS),
            ("bands", self.bands, 0, min(MAX_BANDS, self.padded // 2)),
        ):
            if not least <= count <= most:
                raise RegrowError(f"The window has {count:,} {what}. Give it {least} to {most:,}.")
        if any(len(axes) != 3 or not set(axes) <= set(range(len(self.channels))) for axes in self.magnitudes):
            raise ValueError("a magnitude needs three of the channels")

    @property
    def padded(self) -> int:
        """The length of the FFT."""
        return max(4, 1 << (self.length - 1).bit_length())

    @property
    def signals(self) -> list[str]:
        return [*self.channels, *(f"|{','.join(self.channels[at] for at in axes)}|" for axes in self.magnitudes)]

    @property
    def places(self) -> list[tuple[int, int]]:
        """Per output, its signal and its bit. A magnitude never crosses zero."""
        bits = [bit for bit, name in enumerate(STATISTICS) if name in self.statistics]
        bits += range(len(STATISTICS), len(STATISTICS) + self.bands)
        never = STATISTICS.index("zero_crossings")
        signals = range(len(self.signals))
        return [(signal, bit) for signal in signals for bit in bits if signal < len(self.channels) or bit != never]

    @property
    def names(self) -> list[str]:
        kinds, signals = [*STATISTICS, *(f"band{band + 1}" for band in range(self.bands))], self.signals
        return [f"{signals[signal]} {kinds[bit]}" for signal, bit in self.places]

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        if inputs[0].size != len(self.channels) * (1 if self.keeps else self.length):
            raise ValueError("a window does not match its input")
        return Tensor("float32", (len(self.places),))

    def one_step(self, steps: int) -> "Features":
        return replace(self, keeps=True)

    def read_by(self, readers: Sequence[Layer]) -> "Features":
        if not readers or not all(isinstance(reader, Forest) for reader in readers):
            return self
        used = {int(at) for reader in readers if isinstance(reader, Forest) for at in np.unique(reader.trees.feature)}
        return replace(self, unused=tuple(sorted(set(range(len(self.places))) - used)))

    def lower(self, site: Site) -> Lowered:
        output, source = self.output(site.inputs), site.inputs[0]
        if self.keeps:
            members = (
                Member("samples", source.dtype, (self.length * len(self.channels),)),
                Member("oldest", "uint16"),
                Member("count", "uint16", (), "up to the length, then on through each hop"),
            )
            ring = Member(site.name, Struct("ring", members, "The latest samples."))
            return Lowered("layers/features_ring.c.j2", output, "a ring of the latest samples", state=ring)

        offered, wanted, unused = [0] * len(self.signals), [0] * len(self.signals), set(self.unused)
        for at, (signal, bit) in enumerate(self.places):
            offered[signal] |= 1 << bit
            wanted[signal] |= (at not in unused) << bit
        computed = int(np.bitwise_or.reduce(wanted))
        spectral = bool(computed >> len(STATISTICS))
        wave = np.sin(2 * np.pi * np.arange(self.padded // 4 + 1) / self.padded)
        sines = Table("sines", (wave * (2**31 - 1)).round().astype(np.uint32), "a quarter of a wave, times 2^31")
        starts = np.cumsum([0, *(mask.bit_count() for mask in offered)]).tolist()
        axes = [*((at,) for at in range(len(self.channels))), *self.magnitudes]
        return Lowered(
            "layers/features.c.j2",
            output,
            f"a window of {self.length} samples by {len(self.channels)} channels, every {site.interface.hop}"
            + f"; {output.size - len(unused)} features are used and computed" * bool(unused),
            (sines,) * spectral,
            {
                "layer": self,
                "computed": computed,
                "signals": list(zip(self.signals, axes, offered, wanted, starts, strict=False)),
            },
            scratch=4 * (self.padded if spectral else self.length),
            steps=self.length,
        )
