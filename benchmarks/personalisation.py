"""What teaching does to accuracy, with default settings and through the emitted C.

WISDM: five folds by person; each unseen person teaches 30 windows per activity, and is tested on later ones.
Digits: each handwriting sheet is held out in turn, teaches its first 70 rows, and is tested on the rest.
"""

import itertools
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import regrow
from regrow.demo import SHEETS, TAUGHT

from .report import at_least, finish, print_table
from .tables import real_table

Pair = tuple[np.ndarray, np.ndarray]
Fold = tuple[Pair, list[tuple[Pair, Pair]], int]  # the factory's rows; each user's taught and tested rows; depth
Lesson = Callable[[np.ndarray, np.ndarray, np.random.Generator], Pair]

CONTRARY = "every label changed, consistently"
KINDS: dict[str, dict[str, int | str]] = {
    "tree": {},
    "forest": {},
    "MLP": {},
    "tree, as on an Uno": {"max_depth": 4, "capacity": 64, "sample_type": "uint8"},
}


def wisdm_folds() -> Iterator[Fold]:
    table = real_table("wisdm_features")
    X = table.drop(columns=["person", "window", "activity"]).to_numpy(np.float32)
    order = ["walking", "jogging", *sorted(set(table.activity) - {"walking", "jogging"})]
    y, person, window = (table.activity.map(order.index).to_numpy(), table.person.to_numpy(), table.window.to_numpy())
    for fold in range(5):
        users = [(person == who) for who in np.unique(person[person % 5 == fold])]
        parts = [tuple((X[mine & when], y[mine & when]) for when in (window < 30, window >= 35)) for mine in users]
        yield (X[person % 5 != fold], y[person % 5 != fold]), parts, 6  # type: ignore[misc]


def digits_folds() -> Iterator[Fold]:
    X, y = load_digits(return_X_y=True)
    for start, end in itertools.pairwise(SHEETS):
        factory, taught, tested = (
            np.r_[:start, end : len(y)],
            slice(start, start + TAUGHT),
            slice(start + TAUGHT, end),
        )
        yield (X[factory], y[factory]), [((X[taught], y[taught]), (X[tested], y[tested]))], 8


def lessons(classes: int) -> dict[str, Lesson]:
    """The ways in which a user teaches. Names that share what stands before a colon are reported by their worst."""

    def wrong(share: float) -> Lesson:
        return lambda X, y, random: (
            X,
            np.where(random.random(len(y)) < share, (y + random.integers(1, classes, len(y))) % classes, y),
        )

    def only(*kept: int) -> Lesson:
        return lambda X, y, _: (X[np.isin(y, kept)], y[np.isin(y, kept)])

    def few(count: int, times: int) -> Lesson:
        def lesson(X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> Pair:
            chosen = np.tile(random.permutation(len(y))[:count], times)
            return X[chosen], y[chosen]

        return lesson

    return {
        "all classes": wrong(0),
        "the first two classes": only(0, 1),
        "a fifth of the labels wrong": wrong(0.2),
        "labels at random": wrong(1 - 1 / classes),
        **{f"one class, the worst: {label}": only(label) for label in range(classes)},
        **{f"two classes, the worst: {label}": only(label, (label + 1) % classes) for label in range(1, classes)},
        **{f"1 to 20 samples, the worst: {n}x{times}": few(n, times) for n in (1, 3, 6, 10, 20) for times in (1, 12)},
    }


def factory_model(kind: str, depth: int) -> Any:
    if kind == "MLP":
        warnings.simplefilter("ignore")  # that it has not converged
        return make_pipeline(
            StandardScaler(), MLPClassifier((32,), learning_rate_init=0.005, max_iter=30, random_state=0)
        )
    return (RandomForestClassifier(10) if kind == "forest" else DecisionTreeClassifier()).set_params(
        max_depth=depth, random_state=0
    )


def run_fold(kind: str, fold: Fold) -> dict[str, list[float]]:
    """Each user's accuracy in percent, per lesson."""
    factory, users, depth = fold
    estimator = factory_model(kind, depth)
    learning = regrow.Learning(factory_data=factory, **KINDS[kind])  # type: ignore[arg-type]
    compiled = regrow.convert(estimator.fit(*factory), learning=learning).compile()
    classes, random, scores = len(estimator.classes_), np.random.default_rng(0), defaultdict(list)

    def score(name: str, taught: Pair, tested: Pair) -> None:
        compiled.reset()
        compiled.add_samples(*taught)
        compiled.retrain()
        scores[name].append(100 * np.mean(compiled.predict(tested[0]) == tested[1]))

    for (X, y), tested in users:
        score("factory", (X[:0], y[:0]), tested)
        for name, lesson in lessons(classes).items():
            score(name, lesson(X, y, random), tested)
        score(CONTRARY, (X, (y + 1) % classes), (tested[0], (tested[1] + 1) % classes))
    return scores


def main() -> None:
    gains: dict[tuple[str, str], dict[str, float]] = {}
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        for (data, folds), kind in itertools.product(
            {"WISDM": list(wisdm_folds()), "digits": list(digits_folds())}.items(), KINDS
        ):
            results = list(pool.map(run_fold, [kind] * len(folds), folds))
            means = {name: np.mean([score for result in results for score in result[name]]) for name in results[0]}
            worst = gains[data, kind] = {"factory": float(means.pop("factory"))}
            for name, mean in means.items():
                row = name.partition(":")[0]
                worst[row] = min(worst.get(row, np.inf), mean - worst["factory"])
    print_table(
        "Mean accuracy of the factory model in percent, and the change in points after teaching",
        ["taught", *(f"{data}, {kind}" for data, kind in gains)],
        [
            [row, *(f"{column[row]:{'' if row == 'factory' else '+'}.1f}" for column in gains.values())]
            for row in gains["WISDM", "tree"]
        ],
    )
    print()
    for kind, wisdm, digits in (("tree", 8, 0), ("forest", 11, 8), ("MLP", 7, 0)):
        at_least(f"{kind}, WISDM", gains["WISDM", kind]["all classes"], wisdm)
        at_least(f"{kind}, WISDM, 2 of 6 classes", gains["WISDM", kind]["the first two classes"], -1)
        at_least(f"{kind}, digits", gains["digits", kind]["all classes"], digits)
    for kind in KINDS:
        both = [gains[data, kind] for data in ("WISDM", "digits")]
        at_least(f"{kind}, a fifth wrong", min(column["a fifth of the labels wrong"] for column in both), 0)
        least = min(gain for column in both for row, gain in column.items() if row != CONTRARY)
        at_least(f"{kind}, the worst lesson", least, -1.5)
    finish()


if __name__ == "__main__":
    main()
