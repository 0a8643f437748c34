"""The struct in which a device grows its trees."""

from dataclasses import dataclass
from functools import cached_property

from ..cdata import Member, Struct, scalars, unsigned_for
from .plan import Growth
from .store import Store

MAX_NARROW_SCORE_WEIGHT = 2500  # a Gini numerator, weight^3 / 4, must fit 32 bits
MAX_HISTOGRAM_CLASSES = 32
MIN_HISTOGRAM_SAMPLES = 128


@dataclass(frozen=True)
class State(Store):
    growth: Growth

    @property
    def weight(self) -> int:
        """The most that a tree's samples weigh together."""
        own = max(stance[0] for stance in self.blend.stances) if self.blend else 1
        return own * self.shape.capacity + self.factory_samples

    @property
    def histogram(self) -> bool:
        return (
            self.shape.code == "uint8"
            and self.shape.task == "classes"
            and self.shape.classes <= MAX_HISTOGRAM_CLASSES
            and self.samples >= MIN_HISTOGRAM_SAMPLES
            and not self.growth.random_splits
            and self.growth.search == "auto"
        )

    @property
    def types(self) -> dict[str, str]:
        shape = self.shape
        narrow = shape.task == "classes" and not self.growth.entropy and self.weight <= MAX_NARROW_SCORE_WEIGHT
        return super().types | {
            "leaf": shape.leaf,
            "offset": shape.offset,
            "tree_weight": shape.tree_weight,
            "score": "uint32" if narrow or shape.task == "anomaly" else "uint64",
        }

    @cached_property
    def trainer(self) -> Struct:
        # What the inner loops read comes first, where a Cortex-M0 reaches it in one instruction.
        shape, types = self.shape, self.types
        members = [
            *scalars("uint8", "shift classes pass nan_right own_weight searching"),
            *scalars("uint16", "weight best_weight min_leaf start end"),
            *scalars(types["feature"], "feature best_feature undrawn visited found redrawn known"),
            *scalars("uint8", "level depth tree phase" + " counted" * self.histogram),
            *scalars("uint16", "number min_split tree_weight samples cursor"),
            Member("record_end", unsigned_for(shape.record_bytes)),
            *scalars(types["score"], "best_score best_left best_right sum"),
            Member("random", "uint32"),
            *scalars(shape.code, "low high"),
        ]
        if shape.task == "classes":
            members += [Member(name, "uint16", (shape.classes,)) for name in ("left", "total")]
            members.append(Member("present", "uint8", (shape.classes,)))
        if self.histogram:
            group = Struct("group", tuple(scalars("uint16", "size left total")))
            members.append(Member("group", group, (shape.classes,)))
        if self.blend and self.blend.review:
            members.append(Member("lead", "int32"))
        if shape.task == "value":
            members += [Member("spread", "uint8"), Member("exponent", "int16"), Member("floor", "int32")]
            members.append(Member("scaled", "uint32", (self.samples,)))
            members += self.residuals
        members += [
            Member("parent_end", "uint16", (shape.depth,)),
            Member("parent_known", types["feature"], (shape.depth,)),
            Member("features", types["feature"], (shape.features,)),
            Member("constants", types["feature"], (shape.features,)),
            Member("index", types["slot"], (self.samples,), "partitioned in place; a node is a range of it"),
            Member("scratch", self._scratch),
        ]
        return Struct("trainer", tuple(members))

    @property
    def _scratch(self) -> Struct:
        shape = self.shape
        members = [Member("codes", shape.code, (self.samples + 1,))]
        if self.histogram:
            counts = Member("seen", "uint8", (256,)), Member("count", "uint16", (shape.classes * 256,))
            members.append(Member("histogram", Struct("histogram", counts)))
        if shape.task == "anomaly":
            members.append(Member("path", "uint32", (self.samples,)))
        return Struct("scratch", (*members, *self.survey), union=True)
