"""Caps the CPU's and GPU's clocks through cpufreq and devfreq, and puts them back however the process ends.

Only the upper limits are written, and never above what they were. A journal, written first, outlives a crash.
"""

import atexit
import json
import os
import re
import signal
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

from filelock import FileLock, Timeout

from regrow_codegen.errors import RegrowError

from ..files import write_files
from ..inference.progress import Note
from .sensors import read_number, read_text
from .terms import CLOCK_STEPS

_VERSION = 1
_GPU = r"gpu|mali|kgsl|v3d|g[kmpva]\d\db"  # devfreq also drives memory buses; gv11b and its kin are Jetsons'
_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]


@dataclass(frozen=True)
class _Domain:
    """In the file's own unit: kHz for cpufreq, Hz for devfreq."""

    cap: Path
    steps: tuple[int, ...]  # rising to the cap as it was found

    def step_for(self, share: float) -> int:
        return next(step for step in self.steps if step >= share * self.steps[-1] - 0.5)


class Clocks:
    def __init__(self, root: Path, state: Path, note: Note) -> None:
        self._root, self._note, self._journal = root, note, state / "clocks.json"
        self._lock = FileLock(state / "clocks.lock", timeout=0, thread_local=False)
        self._domains: list[_Domain] = []
        self._set: dict[Path, int] = {}
        self._pid = os.getpid()

    def recover(self) -> None:
        """Undoes what a governor that crashed left behind. One that is running holds the lock."""
        if self._journal.exists():
            with suppress(Timeout), self._lock:
                if self._undo_journal():
                    self._note("Restored the clocks that an earlier run left lowered.")

    def take(self) -> tuple[float, ...]:
        """The shares of the full clock that can be set; none if no clock can."""
        if self._kernel_is_throttling():  # the caps then read as the kernel's, and restoring those would pin them
            self._note("The kernel is throttling, so the clocks are left alone. Start again when the board is cool.")
            return ()
        found = [domain for place in self._places() if (domain := _read_domain(*place))]
        domains = [domain for domain in found if _write(domain.cap, None)]
        if not domains:
            cause = "no permission; run as root" if found else "no cpufreq or devfreq device has steps"
            self._note(f"Cannot set the clocks ({cause}). Governing by model and rate.")
            return ()
        for domain in found:
            if domain not in domains:
                self._note(f"No permission to write {domain.cap}, so that clock stays as it is.")
        try:
            self._lock.acquire()
        except Timeout:
            self._note("Another governor is setting the clocks. Governing by model and rate.")
            return ()
        except OSError as error:
            raise RegrowError(
                f"Cannot keep the clocks' journal in {self._journal.parent}: {error.strerror}."
            ) from error
        if self._journal.exists():
            self._lock.release()
            self._note(f"The clocks are left alone until {self._journal} is undone or removed.")
            return ()
        caps = {str(domain.cap.relative_to(self._root)): domain.steps[-1] for domain in domains}
        write_files({self._journal: json.dumps({"version": _VERSION, "boot": self._boot(), "caps": caps}).encode()})
        self._domains, self._set = domains, {domain.cap: domain.steps[-1] for domain in domains}
        atexit.register(self.restore)
        self._handle_signals(signal.SIG_DFL, self._on_signal)
        first = domains[0]
        return tuple(sorted({first.step_for(share) / first.steps[-1] for share in CLOCK_STEPS}))

    def set(self, share: float) -> None:
        for domain in self._domains:
            step = domain.step_for(share)
            if self._set[domain.cap] != step and not _write(domain.cap, step):
                self._note(f"Cannot write {step} to {domain.cap}.")
            self._set[domain.cap] = step

    def restore(self) -> None:
        if not self._domains or os.getpid() != self._pid:  # a forked worker must not undo its parent's clocks
            return
        if not [domain for domain in self._domains if not _write(domain.cap, domain.steps[-1])]:
            self._journal.unlink(missing_ok=True)
        self._domains = []
        self._lock.release()
        atexit.unregister(self.restore)
        self._handle_signals(self._on_signal, signal.SIG_DFL)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self.restore()
        raise SystemExit(128 + number)

    def _handle_signals(self, old: object, new: "signal._HANDLER") -> None:
        """A handler of the program's own stays."""
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                if signal.getsignal(number) == old:
                    signal.signal(number, new)

    def _places(self) -> list[tuple[Path, Path, Path]]:
        """The files with each domain's cap, floor and steps."""
        cpus = sorted(self._root.glob("sys/devices/system/cpu/cpufreq/policy*"))
        gpus = [path for path in sorted(self._root.glob("sys/class/devfreq/*")) if re.search(_GPU, path.name)]
        return [
            (folder / f"{prefix}max_freq", folder / f"{prefix}min_freq", folder / f"{prefix}available_frequencies")
            for prefix, folders in (("scaling_", cpus), ("", gpus))
            for folder in folders
        ]

    def _kernel_is_throttling(self) -> bool:
        coolers = self._root.glob("sys/class/thermal/cooling_device*")
        slowing = (each for each in coolers if re.search("cpufreq|devfreq|Processor", read_text(each / "type")))
        return any(read_number(each / "cur_state") for each in slowing)

    def _boot(self) -> str:
        return read_text(self._root / "proc/sys/kernel/random/boot_id")

    def _undo_journal(self) -> bool:
        try:
            entry = json.loads(self._journal.read_bytes())
            if entry["version"] != _VERSION:
                raise ValueError("it is from another version of Regrow")
            caps = {self._root / name: int(value) for name, value in entry["caps"].items()}
            # A restart has reset the clocks; and whatever the journal says, only a cap is written.
            mine = [cap for cap, _, _ in self._places() if cap in caps and entry["boot"] == self._boot()]
            if [cap for cap in mine if not _write(cap, caps[cap])]:
                raise ValueError("there is no permission to set them")
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            self._note(f"Cannot restore the clocks from {self._journal}: {error}. A restart restores them.")
            return False
        self._journal.unlink()
        return bool(mine)


def _read_domain(cap: Path, floor: Path, table: Path) -> _Domain | None:
    top, bottom = read_number(cap), read_number(floor) or 0
    if not top:
        return None
    # Some drivers list no steps, and take any value.
    listed = [int(word) for word in read_text(table).split() if word.isdecimal()]
    steps = {step for step in listed or (round(top * share) for share in CLOCK_STEPS) if bottom <= step < top}
    return _Domain(cap, (*sorted(steps), top)) if steps else None


def _write(cap: Path, value: int | None) -> bool:
    """With no value, only asks whether it could."""
    try:
        with open(cap, "r+" if value is None else "w") as file:
            file.write("" if value is None else f"{value}\n")
    except OSError:
        return False
    return True
