"""The options that say what a segmentation model's file lacks, for every command that loads one."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from regrow_codegen.errors import RegrowError

if TYPE_CHECKING:
    from ..segmentation import SimpleSegmenter

Each = list[str] | None  # one value for each model, in order; "auto" leaves it to the file


@dataclass(frozen=True)
class ModelOptions:
    normalise: Annotated[Each, Option("--normalise", "--normalize", help="0..1, -1..1, 0..255 or imagenet.")] = None
    mean: Annotated[Each, Option(help="To subtract from pixels of 0 to 255: one number, or R,G,B.")] = None
    std: Annotated[Each, Option(help="To divide by after that.")] = None
    labels: Annotated[Each, Option(help="A file with a class name on each line.")] = None
    size: Annotated[Each, Option(help="WIDTHxHEIGHT to run at, where the model leaves it open.")] = None
    order: Annotated[Each, Option(help="The input's channels: rgb or bgr.")] = None
    tensor: Annotated[Each, Option(help="The name of the output that is the mask.")] = None
    kind: Annotated[Each, Option(help="What the output holds: classes, scores, probability or logit.")] = None
    threshold: Annotated[float, Option(help="Foreground is above this, in a model of one class.")] = 0.5
    palette: Annotated[str, Option(help="auto, voc, cityscapes or random.")] = "auto"
    seed: Annotated[int, Option(help="For the random palette.")] = 0
    threads: Annotated[int, Option(help="For inference.")] = 1

    def load(self, paths: Sequence[Path]) -> list["SimpleSegmenter"]:
        from ..segmentation import SimpleSegmenter

        def value(name: str, at: int) -> str | None:
            values = getattr(self, name) or ["auto"] * len(paths)
            if len(values) != len(paths):
                raise RegrowError(
                    f"--{name} is given {len(values)} times for {len(paths)} models. Give it once for each, in their "
                    "order, with 'auto' where the file has it."
                )
            return None if values[at] == "auto" else values[at]

        def load_one(at: int) -> SimpleSegmenter:
            order = (value("order", at) or "rgb").lower()
            if order not in ("rgb", "bgr"):
                raise RegrowError(f"--order is {order!r}; choose rgb or bgr.")
            return SimpleSegmenter(
                paths[at],
                normalise=value("normalise", at),
                mean=parse_numbers(value("mean", at)),
                std=parse_numbers(value("std", at)),
                labels=value("labels", at),
                size=parse_size(value("size", at)),
                bgr=order == "bgr",
                output=value("tensor", at),
                kind=value("kind", at),
                threshold=self.threshold,
                palette=self.palette,
                seed=self.seed,
                threads=self.threads,
            )

        return list(map(load_one, range(len(paths))))


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the fields of ModelOptions in place of the command's first parameter."""
    shared = inspect.signature(ModelOptions).parameters

    @functools.wraps(command)
    def gathering(**arguments: Any) -> None:
        command(ModelOptions(**{name: arguments.pop(name) for name in shared}), **arguments)

    parameters = [*list(inspect.signature(command).parameters.values())[1:], *shared.values()]
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathering


def parse_numbers(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in re.split(r"[,;\s]+", text.strip("[]() "))]
    except ValueError as error:
        raise RegrowError(f"{text!r} is not a list of numbers. Write one, or three as in 123.7,116.3,103.5.") from error


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[xX\u00d7,]\s*([0-9]{1,9})\s*)?", text)
    if not found:
        raise RegrowError(f"{text!r} is not a size. Write the width and the height, as in 640x480.")
    return int(found[1]), int(found[2] or found[1])
