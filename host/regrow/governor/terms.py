"""What a policy is told, what it reads in each slot, and what it decides."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

SENSORS = ("cpu", "gpu", "modem")
CLOCK_STEPS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_RUN_OUT_MB = 16


@dataclass(frozen=True)
class Profile:
    """One model, as measured at full clocks."""

    name: str
    accuracy: float  # in any unit that is the same for all; higher is better
    seconds: float  # a frame
    megabytes: float
    load_seconds: float = 0.0


@dataclass(frozen=True)
class Setup:
    models: tuple[Profile, ...]  # least accurate first; everywhere else a model is its index here
    fps: float  # the target
    limit: float = 80.0  # C, where the device would throttle
    reserve_mb: float = 64.0  # of memory, to leave free
    clocks: tuple[float, ...] = CLOCK_STEPS  # shares of the CPU's and GPU's full clocks, rising to 1
    sets_clocks: bool = True  # or else they stay full, whatever is decided
    server_accuracy: float | None = None  # None without a server


@dataclass(frozen=True)
class Decision:
    loaded: frozenset[int]  # to have in memory; they load in the background, smallest first
    clock: float
    offload: float  # frames a second
    mix: Mapping[int, float]  # frames a second on each local model; one that is not loaded yet is waited for
    fallback: int  # the model for a frame that the server does not take or answer

    @property
    def fps(self) -> float:
        return self.offload + sum(self.mix.values())


@dataclass(frozen=True)
class Readings:
    """The state now, and what happened in the slot that has just ended."""

    temperatures: Mapping[str, float]  # C, of those SENSORS that there are
    available_mb: float  # less what is being loaded; infinite if it is not known
    loaded: frozenset[int] = frozenset()
    loading: frozenset[int] = frozenset()
    link_fps: float = 0.0  # what the server could take, going by its round trips; 0 while it is down
    last: Decision | None = None  # None before the first slot
    seconds: float = 1.0
    clock: float = 1.0  # as it was really set
    frames: Mapping[int, float] = field(default_factory=dict)  # a second, run on each local model
    offloaded: float = 0.0  # frames a second
    busy: float = 0.0  # the share of the slot that local inference took
    overhead: float = 0.0  # the share that the rest of the loop took

    def slowdown(self, setup: Setup) -> float | None:
        """How many times longer than their profiles the models took; None if none ran."""
        expected = sum(setup.models[model].seconds * rate for model, rate in self.frames.items())
        return self.busy / expected if expected > 0 and self.busy > 0 else None

    def room_mb(self, setup: Setup) -> float:
        """The memory that the models may take in all. Once it has run out, nothing shows by how much, so none."""
        if self.available_mb <= _RUN_OUT_MB:
            return 0.0
        held = sum(setup.models[model].megabytes for model in self.loaded | self.loading)
        return self.available_mb + held - setup.reserve_mb

    def usable(self, setup: Setup, wanted: frozenset[int]) -> frozenset[int]:
        """The first slot waits for its models. Later ones go on with those that are there, or wait for one."""
        return wanted if self.last is None else wanted & self.loaded or frozenset({smallest(setup, wanted)})


Policy = Callable[[Readings], Decision]


def smallest(setup: Setup, among: Iterable[int]) -> int:
    return min(among, key=lambda model: setup.models[model].megabytes)


def fastest(setup: Setup, among: Iterable[int]) -> int:
    return min(among, key=lambda model: setup.models[model].seconds)
