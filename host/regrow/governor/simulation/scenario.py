"""What happens to a simulated phone, second by second: heat, memory bursts, a varying network, and noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from regrow_codegen.errors import RegrowError

from ..terms import Profile, Setup
from .phone import MODELS, PAPER_PHONE, THROTTLE_AT, Phone, random_phone

FPS = 30.0
MAX_SECONDS = 7200


@dataclass(frozen=True, eq=False)
class Scenario:
    """Each array has a value for each slot of one second."""

    phone: Phone
    setup: Setup  # all that a policy is told
    ambient: np.ndarray  # C
    free_mb: np.ndarray  # with no model loaded
    burst_arrives: np.ndarray
    link_fps: np.ndarray
    link_badness: np.ndarray
    sensor_error: np.ndarray  # C, for each sensor
    time_error: np.ndarray  # a factor on inference time
    link_error: np.ndarray  # a factor on the measured link

    @property
    def idle_temperatures(self) -> np.ndarray:
        """With nothing running. The surroundings reach the sensors through the case."""
        return (
            self.ambient[0]
            + lagged(self.ambient - self.ambient[0], self.phone.lags[1][1])[:, None]
            + self.phone.idle_rise
        )


def lagged(values: np.ndarray, step: float) -> np.ndarray:
    """Follows `values` along the first axis from 0, going `step` of the way in each slot."""
    return lfilter([step], [1, step - 1], values, axis=0)


def random_scenario(seed: int, seconds: int = 600) -> Scenario:
    if seed < 0 or not 10 <= seconds <= MAX_SECONDS:
        raise RegrowError(f"Choose a seed from 0 up, and from 10 to {MAX_SECONDS:,} seconds.")
    random = np.random.default_rng(seed)
    phone = random_phone(random)

    def spells(most: int, shortest: int, longest: int, least: int = 0) -> list[slice]:
        """Up to `most` in ten minutes."""
        count = round(random.integers(least, most + 1) * seconds / 600)
        return [slice(at, at + random.integers(shortest, longest)) for at in random.integers(5, seconds, count)]

    def wander(spread: float, step: float) -> np.ndarray:
        return spread * lagged(random.normal(size=seconds), step) * np.sqrt(2 / step - 1)

    sun = np.zeros(seconds)
    for spell in spells(2, 60, 240):
        sun[spell] = random.uniform(4, 12)

    free, arrives = np.full(seconds, random.uniform(2000, 4000)), np.zeros(seconds, bool)
    for spell in spells(4, 20, 80, least=1):
        free[spell] = np.minimum(free[spell], np.exp(random.uniform(np.log(150), np.log(1500))))
        arrives[spell.start] = True

    served = random.random() < 0.8
    link = served * random.uniform(4, 28) * np.exp(wander(0.35, 0.015))
    for spell in spells(3, 10, 90):
        link[spell] = 0

    models = _profiles(phone, random.normal(1, 0.02, len(MODELS)))  # profiles are measurements too
    return Scenario(
        phone,
        Setup(models, FPS, THROTTLE_AT, server_accuracy=MODELS[-1].accuracy if served else None),
        ambient=random.uniform(20, 38) + sun,
        free_mb=free + wander(8, 0.3),
        burst_arrives=arrives,
        link_fps=link,
        link_badness=np.clip(1 - link / FPS, 0, 1),
        sensor_error=random.normal(0, random.uniform(0.1, 0.7), (seconds, 3)) + random.uniform(-0.3, 0.3, 3),
        time_error=random.normal(1, 0.02, seconds),
        link_error=random.normal(1, 0.03, seconds),
    )


def figure_4_scenario() -> Scenario:
    """The paper's phone in a warm room: it heats up, memory runs short twice, and then both ease."""
    base, second = random_scenario(0, 300), np.arange(300)
    free = np.select([(second >= 130) & (second < 170), (second >= 110) & (second < 190)], [270, 700], 3000.0)
    return replace(
        base,
        phone=replace(PAPER_PHONE, time_constants=(3.0, 45.0)),
        setup=Setup(_profiles(PAPER_PHONE, 1.0), FPS, THROTTLE_AT, server_accuracy=MODELS[-1].accuracy),
        ambient=np.where(second < 200, 40.0, 18.0),
        free_mb=free,
        burst_arrives=np.isin(second, (110, 130)),
        link_fps=np.full(300, 14.0),
        link_badness=np.full(300, 0.5),
    )


def _profiles(phone: Phone, error: float | np.ndarray) -> tuple[Profile, ...]:
    return tuple(
        replace(model, seconds=float(seconds), load_seconds=model.megabytes / phone.load_mb_per_second)
        for model, seconds in zip(MODELS, phone.seconds * error, strict=True)
    )
