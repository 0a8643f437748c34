"""Trains a bank on a user's pictures, one table after another, each on what the earlier ones got wrong."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from regrow_codegen.errors import RegrowError

from .bank import Bank, Table, check_preset
from .cpu import CpuStages
from .downscales import MIXED, Resize, find_downscale, through_jpeg
from .equations import Equations, choose_keys, tally
from .examples import Examples, given_pairs, made_pairs
from .inputs import Place, list_pictures
from .lookup import Lookup, lay_out
from .pipeline import estimate_luma, halo_of
from .pixel import FLAT

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done
MEGAPIXELS = 200
_QUALITIES = (30, 50, 65, 75, 80, 85, 90)
_FEWEST_WINDOWS = 2000


class Recipe(NamedTuple):
    step: int
    filters: int  # with keys of two and three bytes
    prior: float


RECIPES = {
    "fast": (Recipe(2, 700, 200),),
    "best": (Recipe(2, 2500, 200), Recipe(1, 1200, 500), Recipe(1, 1200, 500)),
}
# In an even mix, the later tables of `best` would gain on the two soft downscales at the cost of the sharp one.
_MIXES = {"fast": MIXED, "best": (*MIXED, *MIXED, "cv")}


def train(
    pictures: Place | Iterable[Place],
    preset: str = "fast",
    *,
    downscale: str | Resize | Sequence[str | Resize] | None = None,
    small: Place | None = None,
    jpeg: bool = True,
    megapixels: float = MEGAPIXELS,
    progress: Progress = lambda task, share: None,
) -> Bank:
    """Learns to restore the pictures from their `downscale`, or from the files of the same names in the folder `small`.

    It draws at most about `megapixels` of examples, evenly from all the pictures. `jpeg` adds the tables for JPEG.
    """
    check_preset(preset)
    if not megapixels > 0:
        raise RegrowError(f"Cannot train on {megapixels} megapixels. Ask for more than 0.")
    if small is not None and downscale:
        raise RegrowError("The small pictures already have their downscale. Give them or a downscale, not both.")
    named = [downscale] if isinstance(downscale, str) or callable(downscale) else downscale or _MIXES[preset]
    resizes, paths, random = list(map(find_downscale, named)), list_pictures(pictures), np.random.default_rng(0)
    partners = _partners(paths, small) if small is not None else {}
    with closing(Examples()) as examples, threadpool_limits(1):
        for done, path in enumerate(paths):
            progress("Reading the pictures", done / len(paths))
            pairs = given_pairs(path, partners[path], random) if partners else made_pairs(path, resizes, random)
            examples.add(pairs, examples.pixels + (megapixels * 1e6 - examples.pixels) / (len(paths) - done))
        clean = _Chain(examples, False, progress).fit(RECIPES[preset])
        return Bank(clean, _Chain(examples, True, progress).fit(RECIPES[preset]) if jpeg and not partners else ())


def _partners(paths: list[Path], folder: Place) -> dict[Path, Path]:
    small = list_pictures(folder)
    by_stem = {path.stem: path for path in small}
    for group in (paths, small):
        stem, count = Counter(path.stem for path in group).most_common(1)[0]
        if count > 1:
            raise RegrowError(f"{count} pictures are called {stem}, so they cannot be paired. Rename them.")
    for path in paths:
        if path.stem not in by_stem:
            raise RegrowError(f"{folder} has no small picture called {path.stem}. Add it, or leave out {path}.")
    return {path: by_stem[path.stem] for path in paths}


class _Chain:
    def __init__(self, examples: Examples, jpeg: bool, progress: Progress) -> None:
        self._examples, self._jpeg, self._progress, self._stages = examples, jpeg, progress, CpuStages()
        self._lookups: list[Lookup] = []

    def fit(self, recipes: Sequence[Recipe]) -> tuple[Table, ...]:
        tables = []
        for number, recipe in enumerate(recipes, 1):
            tables.append(
                self._fit_table(recipe, f"{'JPEG table' if self._jpeg else 'Table'} {number} of {len(recipes)}")
            )
            self._lookups.append(lay_out(tables[-1]))
        return tuple(tables)

    def _fit_table(self, recipe: Recipe, name: str) -> Table:
        equations = Equations(self._count_codes(recipe, name), recipe.step)
        for plane, errors, weight in self._sweep(recipe.step, f"{name}: fitting filters"):
            equations.add(plane, self._stages.classify(plane, equations.lookup), errors, weight)
        if not self._lookups and equations.counts.sum() < _FEWEST_WINDOWS:
            raise RegrowError("These pictures are too small or too plain to learn from. Add larger ones, with detail.")
        return equations.solve(recipe.prior)

    def _count_codes(self, recipe: Recipe, name: str) -> tuple[np.ndarray, ...]:
        totals = np.zeros(FLAT + 1)
        for plane, errors, weight in self._sweep(recipe.step, f"{name}: counting codes"):
            tally(self._stages.codes(plane), errors, recipe.step, weight, totals)
        return choose_keys(totals, recipe.filters)

    def _sweep(self, step: int, task: str) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
        """For each example: the plane that the next table will read, the errors under its patches, and a weight."""
        halo, random = halo_of(self._lookups), np.random.default_rng(0)
        for done, (small, large) in enumerate(self._examples):
            self._progress(task, done / self._examples.count)
            seen = through_jpeg(small, int(random.choice(_QUALITIES))) if self._jpeg else small
            luma = self._stages.luma(np.pad(seen, halo, "edge")[..., None])
            _, estimate = estimate_luma(self._stages, luma, self._lookups)
            spare = (len(estimate) - len(large)) // 2
            estimate = estimate[spare : spare + large.shape[0], spare : spare + large.shape[1]]
            errors = (large.astype(np.int16) * 16 - estimate)[1:, 1:].copy()
            # Between equal weights, which busy pictures would rule, and those that maximise the mean PSNR.
            weight = 16 / float(np.sqrt(np.square(errors, dtype=np.float32).mean() + 16**2))
            yield (luma[2:-2, 2:-2] if step == 2 else estimate).copy(), errors, weight
