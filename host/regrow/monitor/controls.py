"""What the monitor's keys do: label the current sample, retrain and reset."""

import time
from collections.abc import Callable

from regrow_codegen.errors import RegrowError
from regrow_codegen.kinds import Label

from ..device import Device
from .events import Reading
from .watcher import Watcher

LABEL_KEYS = "1234567890abcdefghijkmnopstuvwz"
WATCHED_BUDGET = 3000  # a step of retraining, short enough for the view to move


def label_keys(labels: tuple[Label, ...]) -> dict[str, Label]:
    """Labels that are digits have their own keys."""
    if all(type(label) is int and 0 <= label <= 9 for label in labels):
        return {str(label): label for label in labels}
    return dict(zip(LABEL_KEYS, labels, strict=False))


class Controls:
    def __init__(self, watcher: Watcher, redraw: Callable[[], None]) -> None:
        self._watcher, self._redraw = watcher, redraw
        self.on_taught: Callable[[Reading, object], None] = lambda reading, label: None
        self.current: Reading | None = None
        self.paused = self.done = self.confirming = False
        self.typed: str | None = None  # a label so far, while one is being typed
        self.training: tuple[float | None, float] | None = None  # how far it has come, and its seconds

    @property
    def holding(self) -> bool:
        """Whether the current sample stays as it is."""
        return self.paused or self.typed is not None

    def press(self, key: str) -> None:
        watcher, device = self._watcher, self._watcher.device
        if self.typed is None and not self.confirming and key in "q ":
            self.done, self.paused = key == "q", self.paused != (key == " ")
        elif not device or not device.description.shape:
            if key.strip():
                watcher.notice("This model is fixed, so it cannot be taught." if device else "No board has answered.")
        else:
            try:
                with watcher.surviving():
                    self._learning_key(device, key)
                    watcher.refresh()
            except RegrowError as error:
                watcher.notice(str(error))

    def _learning_key(self, device: Device, key: str) -> None:
        task = device.interface.task
        keys = label_keys(self._watcher.labels) if task == "classes" else {}
        if self.typed is not None:
            text, self.typed = self.typed, None
            if key in "\r\n":
                self._teach(device, text.strip())
            elif key != "\x1b":
                self.typed = text[:-1] if key in "\x7f\b" else text + key * key.isprintable()
        elif self.confirming:
            self.confirming = False
            if key == "y":
                device.reset()
                self._watcher.notice("The board is back at its factory model, with its storage wiped.")
        elif key == "l" and task == "anomaly":
            self._teach(device, None)
        elif key == "l":
            self.typed = ""
        elif key == "x":
            self.confirming = True
        elif key == "r":
            self._retrain(device)
        elif key in keys:
            self._teach(device, keys[key])

    def _teach(self, device: Device, label: object) -> None:
        if self.current is None:
            raise RegrowError("No sample has come yet.")
        device.add_samples(self.current.row[None], None if label is None else [label])
        self._watcher.notice(f"Stored the sample as {'normal' if label is None else label}.")
        self.on_taught(self.current, "normal" if label is None else label)

    def _retrain(self, device: Device) -> None:
        start = time.monotonic()

        def step() -> None:
            self.training = device.tally().progress, time.monotonic() - start
            self._redraw()

        device.training_budget, self.training = WATCHED_BUDGET, (None, 0.0)
        try:
            self._redraw()
            learned = device.retrain(step)
        finally:
            self.training = None
        took = f"in {time.monotonic() - start:.2f} s"
        self._watcher.notice(
            f"Retrained and saved {took}."
            if learned
            else "The samples are too few or too noisy to help, so the model stays."
        )
