"""The structs in which a device keeps its samples, trains and saves."""

from dataclasses import dataclass
from functools import cached_property

from ..cdata import Member, Struct, unsigned_for
from .plan import Blend, Growth
from .shape import Shape

MAX_NARROW_SCORE_WEIGHT = 2500  # a Gini numerator, weight^3 / 4, must fit 32 bits
MAX_HISTOGRAM_CLASSES = 32
MIN_HISTOGRAM_SAMPLES = 128


def _scalars(kind: str, names: str) -> list[Member]:
    return [Member(name, kind) for name in names.split()]


@dataclass(frozen=True)
class State:
    shape: Shape
    growth: Growth
    blend: Blend | None

    @property
    def factory_samples(self) -> int:
        return len(self.blend.rows) if self.blend else 0

    @property
    def samples(self) -> int:
        return self.shape.capacity + self.factory_samples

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

    @cached_property
    def types(self) -> dict[str, str]:
        """The types that the learning headers know as rg_<name>_t."""
        shape = self.shape
        narrow = shape.task == "classes" and not self.growth.entropy and self.weight <= MAX_NARROW_SCORE_WEIGHT
        return {
            "x": shape.input,
            "code": shape.code,
            "target": shape.target,
            "leaf": shape.leaf,
            "offset": shape.offset,
            "tree_weight": shape.tree_weight,
            "slot": unsigned_for(self.samples - 1),
            "feature": unsigned_for(shape.features),
            "score": "uint32" if narrow or shape.task == "anomaly" else "uint64",
        }

    @cached_property
    def learner(self) -> Struct:
        shape = self.shape
        members = [
            Member("live", "uint8", (), "0 for the factory model, else the bank in service plus one", volatile=True),
            *_scalars("uint8", "activity changed" + " spares" * bool(shape.spares) + " top_code" * self.histogram),
            Member("count", "uint16", (), "samples held"),
            Member("saved", "uint16", (), "how many of the oldest are in storage"),
            Member("commit", "uint32", (), "the CRC of the commit that holds them"),
            Member(
                "work", Struct("work", (Member("trainer", self._trainer), Member("saver", self._saver)), union=True)
            ),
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
        return Struct("learner", tuple(members), "The samples and the learned trees.")

    @property
    def scratch_bytes(self) -> int:
        return self._trainer.nbytes

    @cached_property
    def _trainer(self) -> Struct:
        # What the inner loops read comes first, where a Cortex-M0 reaches it in one instruction.
        shape, types = self.shape, self.types
        members = [
            *_scalars("uint8", "shift classes pass nan_right own_weight searching"),
            *_scalars("uint16", "weight best_weight min_leaf start end"),
            *_scalars(types["feature"], "feature best_feature undrawn visited found redrawn known"),
            *_scalars("uint8", "level depth tree phase" + " counted" * self.histogram),
            *_scalars("uint16", "number min_split tree_weight samples cursor"),
            Member("record_end", unsigned_for(shape.record_bytes)),
            *_scalars(types["score"], "best_score best_left best_right sum"),
            Member("random", "uint32"),
            *_scalars(shape.code, "low high"),
        ]
        if shape.task == "classes":
            members += [Member(name, "uint16", (shape.classes,)) for name in ("left", "total")]
            members.append(Member("present", "uint8", (shape.classes,)))
        if self.histogram:
            group = Struct("group", tuple(_scalars("uint16", "size left total")))
            members.append(Member("group", group, (shape.classes,)))
        if self.blend and self.blend.review:
            members.append(Member("lead", "int32"))
        if shape.task == "value":
            members += [Member("spread", "uint8"), Member("exponent", "int16"), Member("floor", "int32")]
            members.append(Member("scaled", "uint32", (self.samples,)))
            members += [Member("residual", "uint32", (shape.capacity,))] * bool(self.blend)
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
        if self.blend:
            survey = _scalars("uint64", "guess_error factory_error target_sum target_squares" * (shape.task == "value"))
            survey.append(Member("distinct", "uint16"))
            if shape.task == "classes":
                survey += [Member(name, "uint16", (shape.classes,)) for name in ("taught", "backed", "contrary")]
            survey.append(Member("mark", "uint8", (self.samples,)))
            if shape.code == "uint32":
                survey.append(Member("grid", "uint32", (shape.features,)))
                survey.append(Member("coarse", "uint8", (shape.capacity, shape.features)))
            members.append(Member("survey", Struct("survey", tuple(survey))))
        return Struct("scratch", tuple(members), union=True)

    @property
    def _saver(self) -> Struct:
        members = (
            *_scalars("uint32", "generation address offset erased crc"),
            *_scalars("uint16", "cursor room free_pages summed"),
            Member("phase", "uint8"),
            Member("pinned", "uint8", (3 * self.shape.capacity // 8 + 1,), "a bit per page of the log"),
        )
        return Struct("saver", members)
