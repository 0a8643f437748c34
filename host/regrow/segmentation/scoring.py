"""Mean intersection over union, against labelled masks."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from regrow_codegen.errors import RegrowError

from ..inference.progress import Note, counted, silent
from ..pictures import find_pictures
from .labels import MAX_CLASSES, Labels, read_labels, unnamed
from .masks import read_mask
from .segmenter import SimpleSegmenter

VOID = 255
_UNMATCHED = MAX_CLASSES  # a model's class that is none of the masks'


@dataclass(frozen=True)
class Score:
    pictures: int
    miou: float
    pixel_accuracy: float
    iou: dict[str, float]  # of each class that is in the masks or the predictions


def score(
    segmenter: SimpleSegmenter,
    photos: Path,
    masks: Path,
    classes: Labels | None = None,
    ignore: Collection[int] | None = None,
    note: Note = silent,
) -> Score:
    """Counts pixels over the whole set. By default it ignores the value 255, unless that is a class.

    `classes` lists the masks' classes where they are not the model's: each a name, or as in `Tree: vegetation, terrain`
    a name and the model's classes that count as it.
    """
    names, translation = _translate(read_labels(classes), segmenter) if classes else (segmenter.labels, None)
    count = len(names) if classes else segmenter.classes or len(names)
    pairs = _pair(photos, masks)
    hits, truths, guesses = np.zeros((3, MAX_CLASSES + 1), np.int64)
    for photo, mask in counted(pairs, len(pairs), "pictures", note):
        truth, guess = read_mask(mask), segmenter.segment(photo).mask
        if truth.shape != guess.shape:
            sizes = [f"{each.shape[1]}x{each.shape[0]}" for each in (truth, guess)]
            raise RegrowError(f"{mask} is {sizes[0]}, but {photo} is {sizes[1]}. Give masks of the photos' size.")
        if count == 2 and VOID not in (ignore or ()) and not ((truth > 0) & (truth < VOID)).any():
            truth = np.where(truth == VOID, 1, truth)  # black and white
        kept = ~np.isin(truth, list(ignore) if ignore is not None else [VOID] * (count <= VOID))
        truth, guess = truth[kept], guess[kept] if translation is None else translation[guess[kept]]
        if count and truth.size and truth.max() >= count:
            raise RegrowError(
                f"{mask} holds the value {truth.max()}, but there are {count} classes. If it marks unlabelled "
                f"pixels, give --ignore {truth.max()}; if the masks have their own classes, list them with --classes."
            )
        for tally, values in ((hits, truth[truth == guess]), (truths, truth), (guesses, guess)):
            tally += np.bincount(values, minlength=len(tally))
    if not truths.any():
        raise RegrowError(f"Every pixel in {masks} is ignored. Check --ignore.")
    union = (truths + guesses - hits)[:_UNMATCHED]
    ious = {int(number): float(hits[number] / union[number]) for number in np.flatnonzero(union)}
    named: dict[str, float] = {}
    for number, iou in ious.items():
        name = names[number] if number < len(names) else unnamed(number)
        named[f"{name} ({number})" if name in named else name] = iou
    return Score(len(pairs), float(np.mean(list(ious.values()))), float(hits.sum() / truths.sum()), named)


def _pair(photos: Path, masks: Path) -> list[tuple[Path, Path]]:
    """A photo's mask has its name, or its name and more, as `a.mask.png` or `a_L.png` for `a.jpg`."""
    if photos.is_file() and masks.is_file():
        return [(photos, masks)]
    exact, longer = defaultdict(list), defaultdict(list)
    for mask in find_pictures(masks):
        exact[mask.stem].append(mask)
        for mark in re.finditer(r"[._-]", mask.stem):
            longer[mask.stem[: mark.start()]].append(mask)
    pairs = []
    for photo in find_pictures(photos):
        found = [mask for mask in exact[photo.stem] or longer[photo.stem] if not mask.samefile(photo)]
        if len(found) != 1:
            raise RegrowError(f"{masks} has {len(found)} masks for {photo}. Give each photo one mask, of its name.")
        pairs.append((photo, found[0]))
    return pairs


def _translate(lines: Sequence[str], segmenter: SimpleSegmenter) -> tuple[list[str], np.ndarray]:
    """The masks' class names, and for each of the model's classes the one that it counts as."""
    known = {label.casefold(): number for number, label in enumerate(segmenter.labels)}
    names, translation = [], np.full(MAX_CLASSES, _UNMATCHED)
    for number, line in enumerate(lines):
        name, colon, members = line.partition(":")
        names.append(name.strip())
        for member in filter(None, (each.strip().casefold() for each in (members if colon else name).split(","))):
            source = known.get(member, int(member) if member.isdecimal() else MAX_CLASSES)
            if source >= (segmenter.classes or MAX_CLASSES):
                raise RegrowError(
                    f"The model has no class {member!r}. Write '{names[-1]}:' and then the names or numbers of the "
                    f"model's classes that count as it, if any. It has: {', '.join(segmenter.labels[:40]) or 'none'}."
                )
            if translation[source] not in (_UNMATCHED, number):
                raise RegrowError(f"The model's class {member!r} is listed under two classes. Keep one.")
            translation[source] = number
    return names, translation
