"""The constants of a simulated phone, calibrated to Table 1 of Kim, Choi and Kwak."""

from dataclasses import dataclass, replace

import numpy as np

from ..terms import Profile

THROTTLE_AT, RECOVER_AT = 80.0, 75.0  # C; between them the frame rate stays halved, as in the paper's Figure 1

# Table 1: the CPU's, GPU's and modem's highest temperatures, frames a second, and watts.
TABLE_1 = {
    "CPU only": ((86, 67, 77), 4.06, 6.7),
    "GPU only": ((85, 83, 83), 23.2, 6.8),
    "4K, good channel": ((55, 48, 52), 30, 3.28),
    "4K, bad channel": ((60, 49, 56), 30, 4.12),
}
# The paper gives neither the room's temperature nor each part's power, so these are assumed.
ROOM, IDLE_WATTS, _CPU_BESIDE_GPU, _CPU_BESIDE_MODEM = 25.0, 1.6, 1.6, 0.7
_ACTIVE = [watts - IDLE_WATTS for _, _, watts in TABLE_1.values()]
WATTS = np.array(
    [
        [_ACTIVE[0], 0, 0],
        [_CPU_BESIDE_GPU, _ACTIVE[1] - _CPU_BESIDE_GPU, 0],
        *([_CPU_BESIDE_MODEM, 0, watts - _CPU_BESIDE_MODEM] for watts in _ACTIVE[2:]),
    ]
)
_FIT = np.linalg.solve(np.c_[np.ones(4), WATTS], np.array([row[0] for row in TABLE_1.values()]) - ROOM)

# YOLOv8-cls as published: top-1 %, million parameters, and ms on a CPU. The large one is taken for Table 1's.
_YOLO = {
    "n": (66.6, 2.7, 12.9),
    "s": (72.3, 6.4, 23.4),
    "m": (76.4, 17, 85.4),
    "l": (78, 37.5, 163),
    "x": (78.4, 57.4, 232),
}
MODELS = tuple(
    Profile(f"yolov8{size}", top1, ms / _YOLO["l"][2] / TABLE_1["GPU only"][1], round(25 + 13 * parameters))
    for size, (top1, parameters, ms) in _YOLO.items()
)


@dataclass(frozen=True, eq=False)
class Phone:
    """Vectors run over the CPU, the GPU and the modem. No policy is told any of this."""

    idle_rise: np.ndarray  # C over the surroundings
    resistance: np.ndarray  # C at each sensor (row) for a watt in each part (column)
    seconds: np.ndarray  # a frame on each model, at full clocks
    time_constants: tuple[float, float] = (3.0, 90.0)  # s: the dies, and the case
    quick_share: float = 0.3  # of a rise
    memory_bound: float = 0.1  # the share of a frame's time that no clock changes
    least_volts: float = 0.6  # at a clock of nothing, as a share of those at full clock
    swap_cost: float = 4.0  # times slower again, with every model swapped out
    load_mb_per_second: float = 400.0

    def slowdown(self, clock: float | np.ndarray) -> float | np.ndarray:
        return self.memory_bound + (1 - self.memory_bound) / clock

    def busy_watts(self, clock: float | np.ndarray) -> np.ndarray:
        return np.multiply.outer(clock * (self.least_volts + (1 - self.least_volts) * clock) ** 2, WATTS[1])

    @property
    def throttled_clock(self) -> float:
        """That at which a frame takes twice as long."""
        return (1 - self.memory_bound) / (2 - self.memory_bound)

    @property
    def lags(self) -> list[tuple[float, float]]:
        """The share of a rise in each response, and how much of the way it goes in a second."""
        shares = (self.quick_share, 1 - self.quick_share)
        return [(share, -np.expm1(-1 / tau)) for share, tau in zip(shares, self.time_constants, strict=True)]


PAPER_PHONE = Phone(_FIT[0], _FIT[1:].T, np.array([model.seconds for model in MODELS]))


def offload_joules(badness: np.ndarray) -> np.ndarray:
    """For a frame, on channels from Table 1's good (0) to its bad (1)."""
    return (WATTS[2] + np.multiply.outer(badness, WATTS[3] - WATTS[2])) / TABLE_1["4K, good channel"][1]


def random_phone(random: np.random.Generator) -> Phone:
    return replace(
        PAPER_PHONE,
        idle_rise=PAPER_PHONE.idle_rise * random.uniform(0.8, 1.15),
        resistance=PAPER_PHONE.resistance * random.uniform(0.8, 1.35) * random.uniform(0.85, 1.15, (3, 3)),
        seconds=PAPER_PHONE.seconds * random.uniform(0.7, 1.6),
        time_constants=(random.uniform(2, 5), float(np.exp(random.uniform(np.log(30), np.log(300))))),
        quick_share=random.uniform(0.2, 0.45),
        memory_bound=random.uniform(0, 0.2),
        least_volts=random.uniform(0.5, 0.75),
        swap_cost=random.uniform(2, 8),
        load_mb_per_second=random.uniform(200, 800),
    )
