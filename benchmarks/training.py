"""Growing one tree on the device: instructions and scratch RAM in emulators, and time on this machine."""

import timeit
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow.emulation.probe import Probe
from regrow.protocol import Status
from regrow_codegen.emit import emit

from .cores import link_arm
from .report import at_most, finish, print_table


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    X: np.ndarray
    y: np.ndarray
    depth: int
    targets: tuple[float, float, int]  # million instructions on M4 and on M0, and bytes of scratch with stack

    def fitted(self) -> tuple[DecisionTreeClassifier, regrow.Model]:
        estimator = DecisionTreeClassifier(max_depth=self.depth, random_state=0).fit(self.X, self.y)
        learning = regrow.Learning(len(self.X), strategy="replace")
        return estimator, regrow.convert(
            estimator, input_type="uint8" if self.X.dtype == np.uint8 else "float32", learning=learning
        )


def cases() -> list[Case]:
    X, y = make_classification(256, 8, random_state=0)
    digits, _, labels, _ = train_test_split(*load_digits(return_X_y=True), test_size=0.3, random_state=0)
    return [
        Case("256 x 8 float, depth 5", X.astype(np.float32), y, 5, (0.70, 1.15, 2500)),
        Case("digits as uint8, depth 8", digits.astype(np.uint8), labels, 8, (9, 15, 9000)),
    ]


def _taught(core: str, model: regrow.Model, X: np.ndarray, y: np.ndarray) -> Probe:
    calls = ["model_retrain", "model_retrain_step", "model_add_sample", "model_predict"]
    probe = Probe(core, link_arm(core, emit(model.program), calls))
    for row, label in zip(X, y, strict=True):
        probe.cpu.mem_write(probe.space, row.tobytes())
        probe.call("model_add_sample", probe.space, int(label))
    return probe


def on_core(case: Case, core: str) -> tuple[float, float, int]:
    """Million instructions, million cycles, and bytes of scratch with stack."""
    estimator, model = case.fitted()
    probe = _taught(core, model, case.X, case.y)
    cost = probe.measure("model_retrain")
    for row, label in zip(case.X, estimator.predict(case.X), strict=True):
        probe.cpu.mem_write(probe.space, row.tobytes())
        if cost.result or probe.call("model_predict", probe.space) != label:
            raise SystemExit(f"{core} did not learn scikit-learn's tree on {case.name}")
    scratch = model.program.state.dtype["learner"]["work"].itemsize
    return cost.instructions / 1e6, cost.cycles / 1e6, scratch + cost.stack


def default_blend(core: str) -> list[str]:
    """A forest of 10 on digits as uint8, taught 70 rows: its retraining, and the longest step with a budget of 0."""
    X, y = load_digits(return_X_y=True)
    X = X.astype(np.uint8)
    forest = RandomForestClassifier(10, max_depth=8, random_state=0).fit(X[130:], y[130:])
    model = regrow.convert(forest, input_type="uint8", learning=regrow.Learning(factory_data=(X[130:], y[130:])))
    probe = _taught(core, model, X[:70], y[:70])
    steps = [probe.measure("model_retrain_step", 0)]
    while steps[-1].result == Status.BUSY:
        steps.append(probe.measure("model_retrain_step", 0))
    counts = [step.instructions for step in steps]
    return [core, f"{sum(counts):,}", f"{len(counts):,}", f"{max(counts):,}"]


def on_host(case: Case) -> tuple[float, float]:
    """Milliseconds for scikit-learn's fit, and for sending the samples and retraining."""
    estimator, model = case.fitted()
    compiled = model.compile()

    def ours() -> None:
        compiled.add_samples(case.X, case.y)
        compiled.retrain()

    theirs = min(timeit.repeat(lambda: clone(estimator).fit(case.X, case.y), number=5, repeat=10))
    return theirs * 200, min(timeit.repeat(ours, number=5, repeat=10, setup=compiled.reset)) * 200


def main() -> None:
    measured = [(case, on_core(case, "cortex-m4"), on_core(case, "cortex-m0")) for case in cases()]
    print_table(
        "Million instructions (modelled cycles)",
        ["", "Cortex-M4F", "Cortex-M0", "scratch and stack, bytes"],
        [
            [case.name, *(f"{run[0]:.2f} ({run[1]:.2f})" for run in (m4, m0)), f"{max(m4[2], m0[2]):,}"]
            for case, m4, m0 in measured
        ],
    )
    print_table(
        "The default blend, in steps",
        ["", "instructions", "steps", "longest step"],
        map(default_blend, ("cortex-m4", "cortex-m0")),
    )
    print()
    for case, m4, m0 in measured:
        for what, figure, target in zip(
            ("M4", "M0", "RAM"), (m4[0], m0[0], max(m4[2], m0[2])), case.targets, strict=True
        ):
            at_most(f"{case.name}, {what}", figure, target)
    finish()


if __name__ == "__main__":
    main()
