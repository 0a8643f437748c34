"""The layer that learns on the device: the factory's trees, a sample store and a trainer."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..cdata import Member, Table, word_pairs
from ..graph import Layer, Lowered, Site, Tensor
from ..learning.bank import PATH_UNIT
from ..learning.codes import sample_codes
from ..learning.plan import Blend, Growth
from ..learning.shape import Shape
from ..learning.state import State
from ..trees.shares import class_bits
from ..trees.votes import vote_bits
from .forest import Forest


@dataclass(frozen=True)
class Learner(Layer):
    """Without a blend, the learned trees replace the factory's."""

    factory: Forest
    shape: Shape
    growth: Growth
    blend: Blend | None = None

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        return Tensor("float32", (self.shape.classes,))

    def lower(self, site: Site) -> Lowered:
        shape, state = self.shape, State(self.shape, self.blend, self.growth)
        if (shape.input, shape.features, shape.trees) != (
            site.inputs[0].dtype,
            site.inputs[0].size,
            len(self.growth.seeds),
        ):
            raise ValueError("the learning plan is for another model")
        factory_site = replace(site, name="factory")
        factory = self.factory.lower(factory_site)
        tables = self._tables(site, state)
        learning = state.describe(f"{shape.trees} of depth {shape.depth}", state.trainer.nbytes)
        return Lowered(
            "layers/learner.c.j2",
            self.output(site.inputs),
            f"{factory.description}\n{learning}",
            tables,
            {
                "layer": self,
                "factory": factory,
                "factory_site": factory_site,
                "types": state.types,
                "plan": self._macros(state),
            },
            state=Member(site.name, state.learner(state.trainer, "top_code" * state.histogram)),
            code=factory.flash,
        )

    def _macros(self, state: State) -> dict[str, object]:
        shape, growth, factory_trees = self.shape, self.growth, self.factory.trees.count
        macros: dict[str, object] = {
            "CLASS_BITS": class_bits(shape.classes),
            "DEPTH": shape.depth,
            "MAX_TREE_WEIGHT": shape.max_weight,
            "MAX_FACTORY_WEIGHT": shape.max_factory_weight,
            "FACTORY_TREES": factory_trees,
            "VOTE_BITS": vote_bits(shape.trees * shape.max_weight + factory_trees * shape.max_factory_weight),
            "EXACT": self.blend is None and shape.task != "anomaly",
            "REVIEW": shape.task == "anomaly" or bool(self.blend and self.blend.review),
            "HISTOGRAM": state.histogram,
            "ENTROPY": growth.entropy,
            "RANDOM_SPLITS": growth.random_splits,
            "NAN_DRAWN_FIRST": growth.nan_drawn_first,
            "BOOTSTRAP": growth.bootstrap,
            "MAX_FEATURES": growth.max_features,
            "MIN_SPLIT": growth.min_split,
            "MIN_SPLIT_FRACTION": growth.min_split_fraction,
            "MIN_LEAF": growth.min_leaf,
            "MIN_LEAF_FRACTION": growth.min_leaf_fraction,
            "MIN_WEIGHT_FRACTION": growth.min_weight_fraction,
            "MIN_WEIGHT_FRACTION_TWICE": 2 * growth.min_weight_fraction,
        }
        if state.histogram:
            macros["FACTORY_TOP_CODE"] = int(sample_codes(shape, self.blend.rows).max()) if self.blend else 0
        if growth.min_decrease:
            # scikit-learn allows one epsilon, so that a decrease equal to the limit passes.
            macros["MIN_DECREASE"] = growth.min_decrease - float(np.finfo(float).eps)
        if shape.task == "anomaly":
            macros |= {"SUBSAMPLE": growth.subsample, "CONTAMINATION": math.ceil(growth.contamination * 2**16)}
        return state.macros(**macros)

    def _tables(self, site: Site, state: State) -> tuple[Table, ...]:
        shape = self.shape
        seeds = np.array(self.growth.seeds, np.uint32).clip(1)
        tables = [Table("seeds", seeds, "per tree: the state of its random generator")]
        if self.growth.entropy:
            weights = np.arange(state.weight + 1)
            terms = (weights * np.log2(weights.clip(1)) * 2**32).round().astype(np.uint64)
            tables.append(Table("terms", word_pairs(terms), "w log2 w for each weight, times 2^32"))
        if shape.task == "anomaly":
            paths = (usual_path(np.arange(self.growth.subsample + 1)) * PATH_UNIT).round()
            tables.append(
                Table("paths", paths.astype(np.uint16), "per count: the mean path to isolate one, in 1024ths")
            )
        return (*tables, *state.tables(site.interface))


def usual_path(count: np.ndarray) -> np.ndarray:
    """The mean depth at which random splits isolate one of so many samples."""
    many = count.clip(3)
    return np.where(count > 2, 2 * (np.log(many - 1.0) + np.euler_gamma) - 2 * (many - 1.0) / many, count == 2)
