"""The end of a network that learns on the device: its last layers, a sample store and gradient descent."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from ..cdata import Member, Struct, Table, scalars
from ..graph import Layer, Lowered, Site, Tensor
from ..learning.plan import Blend
from ..learning.shape import Shape
from ..learning.store import Store
from .activation import Function
from .dense import Dense
from .recurrent import Recurrent
from .scale import Scale

Optimiser = Literal["sgd", "momentum", "adam"]

MOMENTS = {"sgd": 0, "momentum": 1, "adam": 2}
MACS_PER_VISIT = 8  # of a step, in the time that a tree trainer takes to visit a sample


@dataclass(frozen=True, eq=False)
class Stage:
    layer: Layer  # a Dense of one row with no clamp; or, first of all and trained, a Recurrent
    function: Function = "none"
    leak: float = 0.0
    rate: float = 0.0  # 0 for a frozen one

    @property
    def weighted(self) -> Dense | Recurrent:
        if not isinstance(self.layer, Dense | Recurrent):
            raise ValueError("a stage is neither dense nor recurrent")
        return self.layer

    @property
    def outputs(self) -> int:
        layer = self.weighted
        return layer.units if isinstance(layer, Recurrent) else len(layer.bias)


@dataclass(frozen=True)
class Descent:
    optimiser: Optimiser
    epochs: int
    shuffle: bool
    automatic: bool  # whether the rates are scaled to each sample, and fall with each epoch
    truncate: int  # the last steps of a sequence that the gradient goes back through


@dataclass(frozen=True, eq=False)
class Tuner(Layer):
    """The last stage gives a value, or logits. A lone logit is that of the second of two classes."""

    neural: ClassVar[bool] = True

    scaling: Scale | None
    stages: tuple[Stage, ...]
    shape: Shape
    descent: Descent
    blend: Blend | None = None

    @cached_property
    def weights(self) -> np.ndarray:
        """The factory's, of the trained stages, as a bank holds them."""
        return np.concatenate([stage.weighted.parameters for stage in self.stages if stage.rate])

    def with_weights(self, weights: np.ndarray) -> list[Stage]:
        """The stages, with those of a bank in the trained ones."""
        stages = []
        for stage in self.stages:
            layer = stage.weighted
            if stage.rate:
                own, weights = np.split(weights, [len(layer.parameters)])
                if isinstance(layer, Recurrent):
                    first, second = np.split(own.reshape(-1, layer.input_weights.shape[1]), [layer.features + 1])
                    layer = replace(layer, input_weights=first, state_weights=second)
                else:
                    layer = Dense.of(own[stage.outputs :].reshape(-1, stage.outputs), own[: stage.outputs])
            stages.append(replace(stage, layer=layer))
        return stages

    def output(self, inputs: tuple[Tensor, ...]) -> Tensor:
        shape, tensor = self.shape, inputs[0]
        fits = (shape.input, shape.features, shape.weights) == (tensor.dtype, tensor.size, len(self.weights))
        for layer in (self.scaling, *(stage.weighted for stage in self.stages)):
            tensor = layer.output((tensor,)) if layer else tensor
        if not fits or tensor.size not in (shape.classes, 1) or (tensor.size == 1 and shape.classes > 2):
            raise ValueError("the learning plan is for another model")
        return Tensor("float32", (shape.classes,))

    def lower(self, site: Site) -> Lowered:
        shape, descent, store, first = self.shape, self.descent, Store(self.shape, self.blend), self.stages[0].weighted
        cell = first if isinstance(first, Recurrent) else None
        steps = shape.features // cell.features if cell else 1
        kept = min(descent.truncate, steps)
        # The values: the scaled input, each stage's output, and a recurrent stage's gates.
        sizes = [shape.features * bool(self.scaling), *(stage.outputs for stage in self.stages)]
        places = list(itertools.accumulate([0, *sizes, 2 * cell.input_weights.shape[1] if cell else 0]))
        macs = sum(len(stage.weighted.parameters) * (steps if stage.layer is cell else 1) for stage in self.stages)
        trainer = self._trainer(
            store, places[-1], kept * cell.units if cell else 1, len(cell.parameters) if cell else 1
        )
        frozen = [stage.weighted.parameters for stage in self.stages if not stage.rate]
        scaling = self.scaling.tables() if self.scaling else ()
        tables = [*store.tables(site.interface), Table("factory_weights", self.weights, "of the layers that learn")]
        tables += [Table("frozen_weights", np.concatenate(frozen), "of the others")] if frozen else []
        plan = store.macros(
            WEIGHTS=len(self.weights),
            SCORES=sizes[-1],
            OPTIMISER=f"RG_{descent.optimiser.upper()}",
            EPOCHS=descent.epochs,
            SHUFFLE=descent.shuffle,
            AUTOMATIC=descent.automatic,
            STEP_WORK=f"UINT32_C({3 * macs // MACS_PER_VISIT + 1})",
        )
        learner, ends, starts = store.learner(trainer), {True: 0, False: 0}, []
        for stage in self.stages:  # where its weights start, among the trained or among the frozen
            starts.append(ends[bool(stage.rate)])
            ends[bool(stage.rate)] += len(stage.weighted.parameters)
        widths = [f"{cell.cell.upper()} of {cell.features}" if cell else shape.features, *sizes[1:]]
        samples = learner.nbytes - trainer.nbytes - 2 * shape.bank.nbytes
        return Lowered(
            "layers/tuner.c.j2",
            self.output(site.inputs),
            " to ".join(map(str, widths))
            + "\n"
            + store.describe(
                f"{len(self.weights):,} weights by {descent.optimiser}", trainer.nbytes + shape.bank.nbytes
            )
            + f"\nof the rest, {shape.bank.nbytes:,} holds the weights in service, and {samples:,} the samples",
            (*tables, *scaling),
            {"layer": self, "plan": plan, "types": store.types, "cell": cell, "steps": steps, "kept": kept}
            | {
                "places": places,
                "starts": starts,
                "sizes": sizes,
                "has": [table.name for table in scaling],
                "named": tables,
            },
            state=Member(site.name, learner),
            scratch=4 * places[-1],
            macs=macs,
        )

    def _trainer(self, store: Store, values: int, history: int, gradient: int) -> Struct:
        shape, widest = self.shape, max(stage.outputs for stage in self.stages)
        moments = Member("moments", "float32", (max(MOMENTS[self.descent.optimiser] * len(self.weights), 1),))
        members = (
            Member("phase", "uint8"),
            Member("feature", store.types["feature"]),
            *scalars("uint16", "samples cursor epoch"),
            Member("random", "uint32"),
            *scalars("float32", "factory_weight loss factory_loss first_sum second_sum"),
            *(Member(name, "float32", (shape.classes,)) for name in ("wanted", "error")),
            Member("back", "float32", (2, widest), "gradients of a layer's outputs and of its inputs"),
            Member("values", "float32", (values,)),
            Member("history", "float32", (history,), "of a recurrent layer, as is the gradient"),
            Member("gradient", "float32", (gradient,)),
            Member("row", shape.input, (shape.features,)),
            Member("index", store.types["slot"], (store.samples,)),
            *store.residuals,
            Member("scratch", Struct("scratch", (moments, *store.survey), union=True)),
        )
        return Struct("trainer", members)
