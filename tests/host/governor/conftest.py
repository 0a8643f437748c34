"""A made-up Linux tree, and time that passes only when something takes it."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

CPU, GPU = "sys/devices/system/cpu/cpufreq/policy0", "sys/class/devfreq/17000000.ga10b"


class Tree:
    cpu_cap, gpu_cap = f"{CPU}/scaling_max_freq", f"{GPU}/max_freq"

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, value in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(f"{value}\n")

    def zone(self, number, **files):
        self.write({f"sys/class/thermal/thermal_zone{number}/{name}": value for name, value in files.items()})

    def free(self, megabytes):
        self.write({"proc/meminfo": f"MemTotal: 8000000 kB\nMemFree: 1 kB\nMemAvailable:   {int(megabytes * 1024)} kB"})

    def caps(self):
        return tuple(int((self.root / name).read_text()) for name in (self.cpu_cap, self.gpu_cap))

    def snapshot(self):
        return {path: path.read_text() for path in (self.root / "sys").rglob("*") if path.is_file()}


@pytest.fixture
def tree(tmp_path):
    made = Tree(tmp_path / "root")
    made.zone(0, type="cpu-thermal", temp=45000, mode="enabled", emul_temp=0, policy="step_wise")
    made.free(4000)
    made.write(
        {
            "proc/sys/kernel/random/boot_id": "first",
            made.cpu_cap: 1500000,  # the owner has capped it under its top step
            f"{CPU}/scaling_min_freq": 600000,
            f"{CPU}/scaling_available_frequencies": "600000 750000 1000000 1200000 1500000 1800000 ",
            made.gpu_cap: 900000000,
            f"{GPU}/min_freq": 300000000,
            f"{GPU}/available_frequencies": "900000000 600000000 300000000",
            "sys/class/devfreq/dmc/max_freq": 800000000,
        }
    )
    return made


class PromptExecutor(ThreadPoolExecutor):
    """Made-up slots pass too quickly for a thread that loads in real time."""

    def submit(self, *call):
        future = super().submit(*call)
        future.exception()
        return future


@pytest.fixture
def clock(monkeypatch):
    fake = SimpleNamespace(now=100.0, thread_time=lambda: 0.0)
    fake.perf_counter = lambda: fake.now
    fake.sleep = lambda seconds: setattr(fake, "now", fake.now + seconds)
    for module in ("runner", "dispatch", "shelf"):
        monkeypatch.setattr(f"regrow.governor.{module}.time", fake)
    monkeypatch.setattr("regrow.governor.shelf.ThreadPoolExecutor", PromptExecutor)
    return fake
