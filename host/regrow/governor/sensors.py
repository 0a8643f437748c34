"""Linux's thermal zones and available memory. Nothing here writes."""

import math
import re
from pathlib import Path

_PARTS = {"gpu": "gpu", "modem": "modem|mdm|wwan|wlan|wifi", "cpu": "cpu|soc|pkg|core|cluster|^tj"}
_NOT_A_DIE = "pmic|bat|charg|skin"  # a Jetson's PMIC zone reads a constant, up to 100 C
_PLAUSIBLE = (-60.0, 200.0)  # a zone that is powered down may read -256 C
_USUAL_LIMIT, _LOWEST_TRIP = 80.0, 45.0
# The mount, the limits, the usage, and the cache that can be dropped: for cgroup v2, and for v1.
_V2 = ("sys/fs/cgroup", ("memory.max", "memory.high"), "memory.current", "inactive_file")
_V1 = ("sys/fs/cgroup/memory", ("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_inactive_file")


def read_text(path: Path) -> str:
    """Empty where the file is absent, or its device does not answer."""
    try:
        return (path.read_bytes() or b"").decode(errors="replace").strip()  # None, for a zone that gives EAGAIN
    except OSError:
        return ""


def read_number(path: Path) -> int | None:
    text = read_text(path)
    return int(text) if re.fullmatch(r"-?[0-9]+", text) else None


class Thermometers:
    def __init__(self, root: Path) -> None:
        kinds = {
            zone: read_text(zone / "type").lower() for zone in sorted(root.glob("sys/class/thermal/thermal_zone*"))
        }
        dies = {zone: kind for zone, kind in kinds.items() if not re.search(_NOT_A_DIE, kind)}
        parts = {zone: next((p for p, names in _PARTS.items() if re.search(names, dies[zone])), None) for zone in dies}
        stand_in = None if "cpu" in parts.values() else "cpu"  # such as a PC's acpitz
        self._zones = {zone: name for zone, part in parts.items() if (name := part or stand_in)}

    def read(self) -> dict[str, float]:
        """The hottest zone of each part that has one, in C."""
        found: dict[str, float] = {}
        for zone, part in self._zones.items():
            value = read_number(zone / "temp")
            if value is not None and _PLAUSIBLE[0] < value / 1000 < _PLAUSIBLE[1]:
                found[part] = max(value / 1000, found.get(part, -math.inf))
        return found

    def limit(self) -> float:
        """The lowest trip that throttles, and at most 80 C: a Raspberry Pi's firmware throttles there, with no trip."""
        kinds = (kind for zone in self._zones for kind in zone.glob("trip_point_*_type"))
        throttling = (kind for kind in kinds if read_text(kind) in ("passive", "hot", "critical"))
        trips = [(read_number(kind.with_name(kind.name.replace("type", "temp"))) or 0) / 1000 for kind in throttling]
        return min([_USUAL_LIMIT, *(trip for trip in trips if trip >= _LOWEST_TRIP)])


def available_mb(root: Path) -> float:
    """The least of the machine's, and of what this process's cgroup and those above it leave. Infinite if unknown."""
    machine = re.search(r"^MemAvailable:\s*(\d+) kB", read_text(root / "proc/meminfo"), re.MULTILINE)
    spare = [int(machine[1]) * 1024 if machine else math.inf]
    for controllers, path in re.findall(r"^\d+:([^:]*):/(.*)$", read_text(root / "proc/self/cgroup"), re.MULTILINE):
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit_names, usage_name, cache_name = _V1 if controllers else _V2
        # In a container the group may be mounted as the root, which the last parent finds.
        for group in (root / mount / part for part in (Path(path), *Path(path).parents)):
            limits = [limit for name in limit_names if (limit := read_number(group / name)) is not None]
            usage = read_number(group / usage_name)
            if limits and usage is not None:
                cache = re.search(rf"^{cache_name} (\d+)", read_text(group / "memory.stat"), re.MULTILINE)
                spare.append(min(limits) - usage + (int(cache[1]) if cache else 0))
    return max(min(spare), 0) / 2**20
