"""Tries trees, forests, boosting and networks, and gives the most accurate that a real build shows to fit."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from regrow_codegen.errors import RegrowError
from regrow_codegen.program import lower

from .budget import Budget, measured, stand_in
from .dataset import Dataset
from .firmware import build_firmware, shortfall
from .learning import Learning
from .model import Model
from .record import Build, Trial
from .scoring import fit_fold, score
from .splits import Split
from .training import Recipe, fit, to_model

TRIAL_ROWS = 20_000  # that a trial is fitted on
CODE_BYTES = 20_000  # a trial that leaves a board less flash than this is built, to see whether its code fits
# Of each kind, the trees and their depth.
FORESTS = {
    "tree": ((1, 2), (1, 4), (1, 6), (1, 8), (1, 11)),
    "forest": ((3, 4), (5, 6), (10, 6), (10, 8), (20, 8), (30, 10)),
    "extra-trees": ((10, 8), (20, 8), (40, 8), (20, 10), (40, 12)),
    "boosting": ((5, 2), (15, 3), (30, 4), (60, 5)),
}
HIDDEN = ((8,), (24,), (64,), (64, 32))

Progress = Callable[[str, int, int], None]  # what is being done, how many steps are done, and of how many


@dataclass(frozen=True, eq=False)
class Found:
    model: Model
    recipe: Recipe
    learning: Learning | None
    build: Build
    trials: tuple[Trial, ...]  # the best first


def candidates(base: Recipe, kind: str | None, chosen: dict[str, Any]) -> list[Recipe]:
    """Of one kind or of all, the slowest first. `chosen` holds the sizes that the user has fixed."""
    recipes = [
        replace(base, kind=name, trees=trees, max_depth=depth, precision="float32")
        for name, sizes in FORESTS.items()
        for trees, depth in sizes
    ]
    network = "hybrid" if kind == "hybrid" else "mlp"
    recipes += [replace(base, kind=network, hidden=hidden) for hidden in HIDDEN]
    return list(dict.fromkeys(replace(each, **chosen) for each in reversed(recipes) if kind in (None, each.kind)))


def name_of(recipe: Recipe) -> str:
    if recipe.kind in ("mlp", "hybrid"):
        return f"{recipe.kind} {'-'.join(map(str, recipe.hidden))}, {recipe.precision}"
    count = f" of {recipe.trees}" * (recipe.kind != "tree")
    return f"{recipe.kind}{count}, depth {recipe.max_depth}"


def search(
    data: Dataset,
    split: Split,
    recipes: list[Recipe],
    budget: Budget,
    learning: Learning | None,
    must_learn: bool,
    progress: Progress,
) -> Found:
    """The trials go to joblib's current back end. Unless it `must_learn`, the winner learns only if that fits too."""
    recipes = [recipe for recipe in recipes if not (must_learn and recipe.kind == "boosting")]
    small, folds = _thinned(data, split)
    progress("Trying models", 0, len(recipes))
    jobs = (delayed(_try)(small, folds, recipe, budget) for recipe in recipes)
    results: list[tuple[Recipe, Trial]] = []
    for done, found in enumerate(Parallel(n_jobs=-1, batch_size=1, return_as="generator_unordered")(jobs), 1):
        results += found
        progress("Trying models", done, len(recipes))
    results.sort(key=lambda pair: (-pair[1].score, pair[1].flash, pair[1].name))
    trials = [trial for _, trial in results]
    for at, (recipe, trial) in enumerate(results):
        if trial.verdict:
            continue
        progress(f"Building {trial.name}", 0, 1)
        estimator = fit(recipe, data, data.features, data.labels)
        for taught in ([learning] if learning and recipe.kind != "boosting" else []) + [None] * (not must_learn):
            try:
                model, build = _fitting(estimator, data, recipe, taught, budget)
            except RegrowError as error:
                trials[at] = replace(trial, verdict=_cause(error))
                continue
            trials[at] = replace(trial, verdict="chosen")
            return Found(model, recipe, taught, build, tuple(trials))
    least = min(trials, key=lambda trial: trial.flash)
    advice = " or a shorter window" * bool(data.window) + ", or --fixed" * must_learn
    raise RegrowError(
        f"No model fits. The smallest, {least.name}, needs {least.verdict}. "
        f"Raise the limit, or use fewer features{advice}."
    )


def _thinned(data: Dataset, split: Split) -> tuple[Dataset, Split]:
    """Only the rows that the trials use, since each worker is sent a copy."""
    random = np.random.default_rng(0)
    kept = np.sort(random.permutation(len(data.labels))[: TRIAL_ROWS * 3 // 2])
    folds = tuple((np.flatnonzero(np.isin(kept, a)), np.flatnonzero(np.isin(kept, b))) for a, b in split.folds)
    if not all(len(part) for fold in folds for part in fold):
        return data, split
    return data.part(kept), replace(split, folds=folds)


def _try(data: Dataset, split: Split, recipe: Recipe, budget: Budget) -> list[tuple[Recipe, Trial]]:
    """A trial per form of the fitted model. Sizes are those of the first fold's."""
    with threadpool_limits(1):
        fitted = [fit_fold(recipe, data, seen, TRIAL_ROWS) for seen, _ in split.folds]
        found, seen = [], data.part(split.folds[0][0])
        for form in _forms(recipe):
            models = [to_model(fitted[0], seen, form, None)]
            if form.precision == "int8":  # quantising changes the answers, so they come from the C
                models += [
                    to_model(each, data.part(f[0]), form, None)
                    for each, f in zip(fitted[1:], split.folds[1:], strict=True)
                ]
                value = score(data, split, [model.compile() for model in models], raw=True).value
            else:
                value = score(data, split, fitted).value
            found.append((form, _sized(models[0], name_of(form), value, seen, budget)))
        if recipe.kind == "mlp":
            return found
        # Of one forest's layouts, the quickest that fits, or else the smallest.
        return [next((pair for pair in found if not pair[1].verdict), min(found, key=lambda pair: pair[1].flash))]


def _forms(recipe: Recipe) -> Iterator[Recipe]:
    yield recipe
    if recipe.kind == "mlp" and recipe.precision != "int8":
        yield replace(recipe, precision="int8")
    elif recipe.kind != "mlp" and recipe.layout == "auto":
        yield replace(recipe, layout="compact")


def _sized(model: Model, name: str, value: float, data: Dataset, budget: Budget) -> Trial:
    trial = Trial(name, value, model.program.flash, model.program.ram)
    try:
        lower(model.graph, core=stand_in(budget.board).core)
        excess = budget.excess(trial.flash, trial.ram)
        board = budget.board
        excess = excess or (board and shortfall(board, model.graph, guess_code=False)) or ""
        close = board and shortfall(replace(board, flash=board.flash - CODE_BYTES), model.graph, guess_code=False)
        if not excess and board and close and not board.framework:
            build_firmware(board, model.graph)
        if not excess and (budget.instructions or budget.flash):
            build = measured(model, board, data.inputs, budget.instructions is not None)
            trial = replace(trial, instructions=build.instructions)
            excess = budget.excess(build.flash, build.ram, build.instructions)
    except RegrowError as error:
        return replace(trial, verdict=budget.excess(trial.flash, trial.ram) or _cause(error))
    return replace(trial, verdict=excess)


def _fitting(
    estimator: Any, data: Dataset, recipe: Recipe, learning: Learning | None, budget: Budget
) -> tuple[Model, Build]:
    """A model that fits, with its build."""
    if learning and budget.ram:
        stack = stand_in(budget.board).stack + 16 * len(np.unique(data.labels)) * data.classifies
        learning = replace(learning, max_ram=max(budget.ram - stack - 8 * data.features.shape[1] - 256, 1))
    model = to_model(estimator, data, recipe, learning, budget.board)
    try:
        return model, budget.confirm(model, data.inputs)
    except RegrowError:
        if recipe.layout != "auto" or recipe.kind == "mlp":
            raise
    return _fitting(estimator, data, replace(recipe, layout="compact"), learning, budget)


def shortage(error: RegrowError) -> str:
    """Of a refusal for size, just what is needed."""
    found = re.search(r" needs (\d[\d,]* (?:bytes|instructions).*?)(?:\. |$)", str(error))
    return found[1] if found else ""


def _cause(error: RegrowError) -> str:
    """An error that is not about size is not the trial's, and ends the search."""
    if not shortage(error):
        raise error
    return shortage(error)
