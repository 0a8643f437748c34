"""Tree inference beside emlearn, micromlgen and m2cgen: instructions, cycles and flash, in emulators.

With --real, it measures models of the tables under REGROW_DATA instead of scikit-learn's own sets.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow_codegen.emit import emit
from regrow_codegen.program import lower

from .cores import Measured, Subject, measure
from .peers import emlearn_table, float_peers
from .report import at_least, at_most, finish, print_table
from .tables import real_table

LAYOUTS = ("branches", "padded", "compact")
CORES = {"cortex-m0": "Cortex-M0 instructions", "cortex-m4": "Cortex-M4F instructions", "avr": "ATmega2560 cycles"}
PEERS = ("emlearn", "micromlgen", "m2cgen")
MOST_ROWS = 540


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    estimator: Any
    X: np.ndarray
    y: np.ndarray


def standard_cases() -> Iterator[Case]:
    cancer, digits = datasets.load_breast_cancer(return_X_y=True), datasets.load_digits(return_X_y=True)
    yield Case("a", DecisionTreeClassifier(max_depth=6), *cancer)
    yield Case("b", DecisionTreeClassifier(max_depth=10), *digits)
    yield Case("c", RandomForestClassifier(10, max_depth=6), *cancer)
    yield Case("d", RandomForestClassifier(30, max_depth=8), *digits)
    yield Case("e", RandomForestRegressor(10, max_depth=6), *datasets.load_diabetes(return_X_y=True))


def real_cases() -> Iterator[Case]:
    for name, target, ignored in (
        ("wisdm_features", "activity", ["person", "window"]),
        ("occupancy", "Occupancy", []),
        ("penguins", "species", []),
        ("appliances", "Appliances", []),
    ):
        table = real_table(name)
        table = table.dropna()
        X, short = (table.drop(columns=[target, *ignored]).select_dtypes("number").to_numpy(), name.partition("_")[0])
        if name == "appliances":
            yield Case(f"{short} forest", RandomForestRegressor(10, max_depth=6), X, table[target].to_numpy())
        else:
            y = np.unique(table[target], return_inverse=True)[1]
            yield Case(f"{short} tree", DecisionTreeClassifier(max_depth=6), X, y)
            yield Case(f"{short} forest", RandomForestClassifier(10, max_depth=6), X, y)


def run_case(case: Case, cores: list[str]) -> dict[tuple[str, str], Measured]:
    X, rows, y, _ = train_test_split(case.X.astype(np.float32), case.y, test_size=0.3, random_state=0)
    estimator, rows = case.estimator.set_params(random_state=0).fit(X, y), rows[:MOST_ROWS]
    expected, regresses, found = estimator.predict(rows), not is_classifier(estimator), {}
    for core in cores:
        subjects = float_peers(estimator, rows)
        if core == "cortex-m4":
            subjects["emlearn's table"] = emlearn_table(estimator, X, y, rows)
        if core == "avr" and getattr(estimator, "n_estimators", 1) * getattr(estimator, "n_classes_", 1) > 20:
            del subjects["m2cgen"]  # its leaves would fill the RAM
        for layout in LAYOUTS:
            program = lower(regrow.convert(estimator, layout=layout).graph)  # type: ignore[arg-type]
            if core != "avr" or program.fits_avr:
                subjects[layout] = Subject(emit(program), "model_predict", rows, regresses)
        for name, subject in subjects.items():
            found[core, name] = measure(core, subject)
            if name in LAYOUTS and not np.allclose(found[core, name].answers, expected, rtol=0, atol=1e-5 * np.ptp(y)):
                raise SystemExit(f"{name} disagrees with scikit-learn on model {case.name}, on {core}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true")
    parser.add_argument("--core", action="append", choices=CORES)
    options = parser.parse_args()
    cases, cores = list(real_cases() if options.real else standard_cases()), options.core or list(CORES)
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(run_case, cases, [cores] * len(cases)))
    names = [case.name for case in cases]

    def figures(core: str, name: str, what: str = "mean") -> list[float]:
        if name == "best peer":
            return [min(column) for column in zip(*(figures(core, peer, what) for peer in PEERS), strict=True)]
        found = [result.get((core, name)) for result in results]
        pick = {
            "mean": lambda m: m.counts.mean(),
            "worst": lambda m: m.counts.max(),
            "cycles": lambda m: m.cycles,
            "flash": lambda m: m.flash,
        }
        return [float(pick[what](measured)) if measured else np.inf for measured in found]

    def gain(
        core: str, name: str, what: str = "mean", over: str = "best peer", count: int | None = None
    ) -> list[float]:
        return [
            theirs / ours
            for theirs, ours in zip(figures(core, over, what), figures(core, name, what), strict=True)
            if ours < np.inf
        ][:count]

    def table(title: str, core: str, what: str, subjects: tuple[str, ...]) -> None:
        rows = []
        for name in subjects:
            cells = [f"{value:,.0f}" if value < np.inf else "no room" for value in figures(core, name, what)]
            if what == "mean" and name not in PEERS:
                cells = [
                    f"{cell} ({worst:,.0f})" if worst < np.inf else cell
                    for cell, worst in zip(cells, figures(core, name, "worst"), strict=True)
                ]
            ratios = gain(core, name, what)
            rows.append(
                [name, *cells, f"{geometric_mean(ratios):.2f}x ({min(ratios):.2f}x)" if name in LAYOUTS else ""]
            )
        print_table(title, ["", *names, "gain (least)"], rows)

    for core in cores:
        table(
            f"{CORES[core]}: mean (worst row)",
            core,
            "mean",
            (*PEERS, *["emlearn's table"] * (core == "cortex-m4"), "best peer", *LAYOUTS),
        )
        if core != "avr":
            table(CORES[core].replace("instructions", "modelled cycles"), core, "cycles", ("best peer", *LAYOUTS))
    if "cortex-m0" in cores:
        table("Cortex-M0 flash, bytes", "cortex-m0", "flash", ("best peer", *LAYOUTS))
    print()
    classifiers = len(cases) - 1
    for core, target in (("cortex-m0", 8), ("cortex-m4", 1.5), ("avr", 3)):
        if core in cores:
            at_least(f"branches, {CORES[core]}, gain", geometric_mean(gain(core, "branches")), target)
    if "cortex-m4" in cores:
        at_least("branches, Cortex-M4F, least gain", min(gain("cortex-m4", "branches")), 1)
        at_least(
            "padded, Cortex-M4F, gain over emlearn's table",
            geometric_mean(gain("cortex-m4", "padded", over="emlearn's table", count=classifiers)),
            2,
        )
    if "cortex-m0" in cores:
        at_least(
            "padded, Cortex-M0, gain on classifiers",
            geometric_mean(gain("cortex-m0", "padded", count=classifiers)),
            2.5,
        )
        at_most(
            "compact, flash over the smallest peer's", 1 / geometric_mean(gain("cortex-m0", "compact", "flash")), 0.5
        )
    finish()


if __name__ == "__main__":
    main()
