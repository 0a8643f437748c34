"""The Linux back end, on a made-up tree."""

import math
import signal
import subprocess
import sys

import pytest

for package in ("cv2", "psutil", "filelock"):
    pytest.importorskip(package)

from regrow.governor.machine import Machine  # noqa: E402

FULL = (1500000, 900000000)
LOWER = """
import pathlib, signal, sys
from regrow.governor.machine import Machine  # noqa: E402
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
clocks = Machine(pathlib.Path(sys.argv[1]), print).clocks
clocks.take()
clocks.set(0.4)
print("lowered", flush=True)
input()
"""


def test_zones_go_to_their_parts_and_odd_ones_are_passed_over(tree):
    tree.zone(1, type="soc0-thermal", temp=51500, trip_point_0_type="passive", trip_point_0_temp=75000)
    tree.zone(2, type="GPU-therm", temp=61000, trip_point_0_type="active", trip_point_0_temp=50000)
    tree.zone(3, type="modem-lte-sub6", temp=40000, trip_point_0_type="passive", trip_point_0_temp=-274000)
    tree.zone(4, type="PMIC-Die", temp=100000)
    tree.zone(5, type="gpu1", temp=-256000)
    tree.zone(6, type="cpu2")
    notes = []
    machine = Machine(tree.root, notes.append)
    assert machine.temperatures() == {"cpu": 51.5, "gpu": 61, "modem": 40}
    assert (machine.thermometers.limit(), notes) == (75, [])
    tree.zone(2, temp="")
    assert set(machine.temperatures()) == {"cpu", "modem"}
    assert "gpu temperature cannot be read" in notes[0]


@pytest.mark.parametrize(
    ("groups", "folder", "files", "expected"),
    [
        ("0::/a/b", "a/b", {"memory.max": "max", "memory.current": 100 << 20}, 4000),
        ("0::/a/b", "a", {"memory.max": 500 << 20, "memory.current": 100 << 20}, 400),
        ("0::/a", "a", {"memory.high": 200 << 20, "memory.current": 300 << 20}, 0),
        ("0::/", "", {"memory.max": 500 << 20, "memory.current": 500 << 20, "memory.stat": "inactive_file 1048576"}, 1),
        ("4:memory:/docker/1", "memory", {"memory.limit_in_bytes": 300 << 20, "memory.usage_in_bytes": 0}, 300),
    ],
)
def test_available_memory_is_within_the_cgroup_s_limits(tree, groups, folder, files, expected):
    tree.write({"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{folder}/{name}": files[name] for name in files})
    assert Machine(tree.root, print).available_mb() == expected


def test_with_nothing_to_read_or_set_it_says_so(tmp_path):
    notes = []
    machine = Machine(tmp_path, notes.append)
    assert (machine.temperatures(), machine.available_mb(), machine.clocks.take()) == ({}, math.inf, ())
    for note, cause in zip(notes, ("no thermal zone", "memory cannot be read", "Cannot set the clocks"), strict=True):
        assert cause in note


def test_only_the_caps_change_within_the_owner_s_and_they_come_back(tree):
    before, clocks = tree.snapshot(), Machine(tree.root, print).clocks
    assert clocks.take() == pytest.approx((0.4, 0.5, 2 / 3, 0.8, 1))
    clocks.set(0.5)
    assert tree.caps() == (750000, 600000000)
    assert sum(before[path] != text for path, text in tree.snapshot().items()) == 2
    notes = []
    assert Machine(tree.root, notes.append).clocks.take() == ()
    assert (tree.caps(), "Another governor" in notes[0]) == ((750000, 600000000), True)
    clocks.restore()
    assert tree.snapshot() == before


@pytest.mark.parametrize(("cooler", "taken"), [("cpufreq-cpu0", False), ("pwm-fan", True)])
def test_a_cap_of_the_kernel_s_is_not_taken_for_the_owner_s(tree, cooler, taken):
    tree.write({"sys/class/thermal/cooling_device0/type": cooler, "sys/class/thermal/cooling_device0/cur_state": 2})
    clocks = Machine(tree.root, print).clocks
    assert bool(clocks.take()) == taken
    clocks.restore()


def test_without_permission_it_says_so(tree, monkeypatch):
    def denying(path, *arguments):
        raise PermissionError(path)

    notes = []
    monkeypatch.setattr("regrow.governor.clocks.open", denying, raising=False)  # root may write any file
    assert Machine(tree.root, notes.append).clocks.take() == ()
    assert "no permission" in notes[0]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL, None])
def test_the_clocks_come_back_however_the_process_ends(tree, ending):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", LOWER, tree.root], **pipes) as process:
        assert process.stdout.readline() == b"lowered\n"
        assert tree.caps() == (600000, 600000000)
        if ending:
            process.send_signal(ending)
            process.wait()
    if ending == signal.SIGKILL:
        assert tree.caps() != FULL
        Machine(tree.root, print)
    assert tree.caps() == FULL


@pytest.mark.parametrize(("boot", "cap"), [("first", 1800000), ("earlier", 1500000)])
def test_a_version_1_journal_restores_only_caps_and_only_in_its_own_boot(tree, boot, cap):
    mode = "sys/class/thermal/thermal_zone0/mode"
    journal = f'{{"version": 1, "boot": "{boot}", "caps": {{"{tree.cpu_cap}": 1800000, "{mode}": 0}}}}'
    tree.write({"var/lib/regrow/clocks.json": journal})
    Machine(tree.root, print)
    assert (tree.caps()[0], (tree.root / mode).read_text()) == (cap, "enabled\n")
    assert not (tree.root / "var/lib/regrow/clocks.json").exists()
