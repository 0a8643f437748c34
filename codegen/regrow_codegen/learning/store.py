"""What trees and networks that learn have in common: the sample store, the gate, and their structs and tables."""

import zlib
from dataclasses import dataclass

import numpy as np

from ..cdata import Member, Struct, Table, narrow, scalars, unsigned_for
from ..graph import Interface
from ..kinds import Label
from .codes import sample_codes
from .grid import fit_grid, to_steps
from .plan import Blend
from .shape import Shape

TASKS = {"classes": "RG_CLASSIFY", "value": "RG_REGRESS", "anomaly": "RG_ISOLATE"}


@dataclass(frozen=True)
class Store:
    shape: Shape
    blend: Blend | None

    @property
    def factory_samples(self) -> int:
        return len(self.blend.rows) if self.blend else 0

    @property
    def samples(self) -> int:
        return self.shape.capacity + self.factory_samples

    @property
    def types(self) -> dict[str, str]:
        """The types that the learning headers know as rg_<name>_t."""
        shape = self.shape
        slot, feature = unsigned_for(self.samples - 1), unsigned_for(shape.features)
        return {"x": shape.input, "code": shape.code, "target": shape.target, "slot": slot, "feature": feature}

    def macros(self, **more: object) -> dict[str, object]:
        """The constants that the learning headers know as RG_<name>, with the method's own."""
        shape = self.shape
        macros = {
            "TASK": TASKS[shape.task],
            "INPUT": f"RG_{shape.input.upper()}",
            "FLOATS": shape.input == "float32",
            "QUANTISED": bool(shape.grid),
            "FEATURES": shape.features,
            "CAPACITY": shape.capacity,
            "CLASSES": shape.classes,
            "SPARES": shape.spares,
            "LABEL_BYTES": shape.label_bytes,
            "BLEND": self.blend is not None,
            "FACTORY_SAMPLES": self.factory_samples,
            "SAMPLE_BYTES": f"UINT32_C({shape.sample_bytes})",
            "COMMIT_BYTES": f"UINT32_C({shape.commit_bytes})",
            "TREES": shape.trees,
            "HISTOGRAM": False,
        }
        return {name: _constant(value) for name, value in (macros | more).items()}

    def describe(self, learns: str, scratch_bytes: int) -> str:
        shape = self.shape
        strategy = f"blend with {self.factory_samples} factory samples" if self.blend else "replace"
        return (
            f"learns {learns} from {shape.capacity} samples in {8 * shape.code_bytes} bits\n"
            f"{strategy}; {scratch_bytes:,} of the RAM is for training\n"
            f"storage: {shape.storage_bytes():,} of EEPROM, or {shape.storage_bytes(4096, 4):,} in 4 kB blocks"
        )

    def tables(self, interface: Interface) -> list[Table]:
        shape, blend, tables = self.shape, self.blend, []
        if shape.task == "classes":
            identities = [label_identity(label, interface.integer_labels) for label in interface.labels]
            tables.append(Table("identities", np.array(identities, np.uint32), "per class, as rg_labels.h describes"))
        if shape.grid:
            tables.append(Table("grid", np.array(shape.grid, np.uint32), "per feature, as rg_codes.h describes"))
        if not blend:
            return tables
        tables += [
            Table("factory_codes", sample_codes(shape, blend.rows).T, "per feature: the synthetic factory samples"),
            Table("stances", narrow(blend.stances), "per stance of rg_gate.h: the user's weight, then the factory's"),
        ]
        if shape.task == "classes":
            tables.append(Table("factory_targets", blend.targets.astype(np.uint8), "the class of each factory sample"))
        grid = shape.grid
        if shape.code == "uint32":
            grid = fit_grid(blend.low, blend.high, 255, integers=False)
            tables.append(Table("coarse_grid", np.array(grid, np.uint32), "per feature: the grid for distances"))
        span = to_steps(grid, blend.high) - to_steps(grid, blend.low) if grid else blend.high - blend.low
        scales = 0xFFFF / np.where(span > 0, span, 128).clip(1)
        return [
            *tables,
            Table("scales", scales.astype(np.uint16).clip(1), "per feature: 65535 over its range in steps"),
        ]

    def learner(self, trainer: Struct, flags: str = "") -> Struct:
        """`flags` names further bytes that the method keeps with the samples."""
        shape = self.shape
        members = [
            Member("live", "uint8", (), "0 for the factory model, else the bank in service plus one", volatile=True),
            *scalars("uint8", "activity changed " + "spares " * bool(shape.spares) + flags),
            Member("count", "uint16", (), "samples held"),
            Member("saved", "uint16", (), "how many of the oldest are in storage"),
            Member("commit", "uint32", (), "the CRC of the commit that holds them"),
            Member("work", Struct("work", (Member("trainer", trainer), Member("saver", self._saver)), union=True)),
            Member("target", shape.target, (shape.capacity,)),
            Member("code", shape.code, (shape.features, shape.capacity)),
            Member("order", self.types["slot"], (shape.capacity,), "slots, oldest first"),
            Member("position", "uint16", (shape.capacity,), "per slot: its record in the log"),
            Member("bank", shape.bank, (2,)),
        ]
        if shape.task == "classes":
            members.append(Member("class_count", "uint16", (shape.classes,)))
        if shape.spares:
            members.append(Member("spare_identity", "uint32", (shape.spares,)))
        if shape.spares and shape.label_bytes:
            members.append(Member("spare_name", "uint8", (shape.spares, shape.label_bytes)))
        return Struct("learner", tuple(members), "The samples, and what has been learned from them.")

    @property
    def residuals(self) -> list[Member]:
        """Of the trainer, where the gate judges values."""
        return [Member("residual", "uint32", (self.shape.capacity,))] * bool(self.blend and self.shape.task == "value")

    @property
    def survey(self) -> list[Member]:
        """Of the trainer's scratch, where there is a gate."""
        shape = self.shape
        members = scalars("uint64", "guess_error factory_error target_sum target_squares" * (shape.task == "value"))
        members.append(Member("distinct", "uint16"))
        if shape.task == "classes":
            members += [Member(name, "uint16", (shape.classes,)) for name in ("taught", "backed", "contrary")]
        members.append(Member("mark", "uint8", (self.samples,)))
        if shape.code == "uint32":
            members.append(Member("grid", "uint32", (shape.features,)))
            members.append(Member("coarse", "uint8", (shape.capacity, shape.features)))
        return [Member("survey", Struct("survey", tuple(members)))] * bool(self.blend)

    @property
    def _saver(self) -> Struct:
        members = (
            *scalars("uint32", "generation address offset erased crc"),
            *scalars("uint16", "cursor room free_pages summed"),
            Member("phase", "uint8"),
            Member("pinned", "uint8", (3 * self.shape.capacity // 8 + 1,), "a bit per page of the log"),
        )
        return Struct("saver", members)


def label_identity(label: Label, integer: bool) -> int:
    return int(label) % 2**32 if integer else zlib.crc32(str(label).encode(errors="surrogatepass"))


def _constant(value: object) -> object:
    if isinstance(value, float):
        return f"UINT64_C(0x{np.float64(value).view(np.uint64):016x}) /* {value:g} */" if value else 0
    return int(value) if isinstance(value, bool) else value
