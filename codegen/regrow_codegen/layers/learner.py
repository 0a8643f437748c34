"""The layer that learns on the device: the factory's trees, a sample store and a trainer."""

import math
import zlib
from dataclasses import dataclass, replace

import numpy as np

from ..cdata import Member, Table, narrow, word_pairs
from ..graph import Layer, Lowered, Site, Tensor
from ..kinds import Label
from ..learning.bank import PATH_UNIT
from ..learning.codes import sample_codes
from ..learning.grid import fit_grid, to_steps
from ..learning.plan import Blend, Growth
from ..learning.shape import Shape
from ..learning.state import State
from ..trees.shares import class_bits
from ..trees.votes import vote_bits
from .forest import Forest

TASKS = {"classes": "RG_CLASSIFY", "value": "RG_REGRESS", "anomaly": "RG_ISOLATE"}


@dataclass(frozen=True)
class Learner(Layer):
    """Without a blend, the learned trees replace the factory's."""

    factory: Forest
    shape: Shape
    growth: Growth
    blend: Blend | None = None

    def lower(self, site: Site) -> Lowered:
        shape, state = self.shape, State(self.shape, self.growth, self.blend)
        if (shape.input, shape.features, shape.trees) != (
            site.inputs[0].dtype,
            site.inputs[0].size,
            len(self.growth.seeds),
        ):
            raise ValueError("the learning plan is for another model")
        factory_site = replace(site, name="factory")
        factory = self.factory.lower(factory_site)
        tables = self._tables(site, state)
        strategy = f"blend with {state.factory_samples} factory samples" if self.blend else "replace"
        description = (
            f"{factory.description}\n"
            f"learns {shape.trees} of depth {shape.depth} from {shape.capacity} samples in {8 * shape.code_bytes} "
            "bits\n"
            f"{strategy}; {state.scratch_bytes:,} of the RAM is for training\n"
            f"storage: {shape.storage_bytes():,} of EEPROM, or {shape.storage_bytes(4096, 4):,} in 4 kB blocks"
        )
        return Lowered(
            "layers/learner.c.j2",
            Tensor("float32", (shape.classes,)),
            description,
            tables,
            {
                "layer": self,
                "factory": factory,
                "factory_site": factory_site,
                "types": state.types,
                "plan": self._macros(state),
            },
            state=Member(site.name, state.learner),
            code=factory.flash,
        )

    def _macros(self, state: State) -> dict[str, object]:
        shape, growth, factory_trees = self.shape, self.growth, self.factory.trees.count
        macros: dict[str, object] = {
            "TASK": TASKS[shape.task],
            "INPUT": f"RG_{shape.input.upper()}",
            "FLOATS": shape.input == "float32",
            "QUANTISED": bool(shape.grid),
            "FEATURES": shape.features,
            "CAPACITY": shape.capacity,
            "CLASSES": shape.classes,
            "CLASS_BITS": class_bits(shape.classes),
            "SPARES": shape.spares,
            "LABEL_BYTES": shape.label_bytes,
            "TREES": shape.trees,
            "DEPTH": shape.depth,
            "MAX_TREE_WEIGHT": shape.max_weight,
            "MAX_FACTORY_WEIGHT": shape.max_factory_weight,
            "FACTORY_TREES": factory_trees,
            "VOTE_BITS": vote_bits(shape.trees * shape.max_weight + factory_trees * shape.max_factory_weight),
            "BLEND": self.blend is not None,
            "EXACT": self.blend is None and shape.task != "anomaly",
            "REVIEW": shape.task == "anomaly" or bool(self.blend and self.blend.review),
            "FACTORY_SAMPLES": state.factory_samples,
            "HISTOGRAM": state.histogram,
            "ENTROPY": growth.entropy,
            "RANDOM_SPLITS": growth.random_splits,
            "BOOTSTRAP": growth.bootstrap,
            "MAX_FEATURES": growth.max_features,
            "MIN_SPLIT": growth.min_split,
            "MIN_SPLIT_FRACTION": growth.min_split_fraction,
            "MIN_LEAF": growth.min_leaf,
            "MIN_LEAF_FRACTION": growth.min_leaf_fraction,
            "MIN_WEIGHT_FRACTION": growth.min_weight_fraction,
            "MIN_WEIGHT_FRACTION_TWICE": 2 * growth.min_weight_fraction,
            "SAMPLE_BYTES": f"UINT32_C({shape.sample_bytes})",
            "COMMIT_BYTES": f"UINT32_C({shape.commit_bytes})",
        }
        if state.histogram:
            macros["FACTORY_TOP_CODE"] = int(sample_codes(shape, self.blend.rows).max()) if self.blend else 0
        if growth.min_decrease:
            # scikit-learn allows one epsilon, so that a decrease equal to the limit passes.
            macros["MIN_DECREASE"] = growth.min_decrease - float(np.finfo(float).eps)
        if shape.task == "anomaly":
            macros |= {"SUBSAMPLE": growth.subsample, "CONTAMINATION": math.ceil(growth.contamination * 2**16)}
        return {name: _constant(value) for name, value in macros.items()}

    def _tables(self, site: Site, state: State) -> tuple[Table, ...]:
        shape, labels = self.shape, site.interface.labels
        seeds = np.array(self.growth.seeds, np.uint32).clip(1)
        tables = [Table("seeds", seeds, "per tree: the state of its random generator")]
        if shape.task == "classes":
            identities = [label_identity(label, site.interface.integer_labels) for label in labels]
            tables.append(Table("identities", np.array(identities, np.uint32), "per class, as rg_labels.h describes"))
        if shape.grid:
            tables.append(Table("grid", np.array(shape.grid, np.uint32), "per feature, as rg_codes.h describes"))
        if self.growth.entropy:
            weights = np.arange(state.weight + 1)
            terms = (weights * np.log2(weights.clip(1)) * 2**32).round().astype(np.uint64)
            tables.append(Table("terms", word_pairs(terms), "w log2 w for each weight, times 2^32"))
        if shape.task == "anomaly":
            paths = (usual_path(np.arange(self.growth.subsample + 1)) * PATH_UNIT).round()
            tables.append(
                Table("paths", paths.astype(np.uint16), "per count: the mean path to isolate one, in 1024ths")
            )
        return (*tables, *(self._blend_tables(self.blend) if self.blend else ()))

    def _blend_tables(self, blend: Blend) -> list[Table]:
        shape = self.shape
        tables = [
            Table("factory_codes", sample_codes(shape, blend.rows).T, "per feature: the synthetic factory samples"),
            Table("stances", narrow(blend.stances), "weights of an own sample, a factory tree and a learned tree"),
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


def label_identity(label: Label, integer: bool) -> int:
    return int(label) % 2**32 if integer else zlib.crc32(str(label).encode(errors="surrogatepass"))


def usual_path(count: np.ndarray) -> np.ndarray:
    """The mean depth at which random splits isolate one of so many samples."""
    many = count.clip(3)
    return np.where(count > 2, 2 * (np.log(many - 1.0) + np.euler_gamma) - 2 * (many - 1.0) / many, count == 2)


def _constant(value: object) -> object:
    if isinstance(value, float):
        return f"UINT64_C(0x{np.float64(value).view(np.uint64):016x}) /* {value:g} */" if value else 0
    return int(value) if isinstance(value, bool) else value
