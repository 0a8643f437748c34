"""The commands that segment photos and videos, and compare, score, convert and serve the models."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer
from typer.core import TyperGroup

from regrow_codegen.errors import RegrowError

from .options import Json
from .output import note, show
from .segment_options import ModelOptions, parse_numbers, parse_size, with_model_options
from .serving import Host, ListenPort, MaxUpload, Token, serve_until_stopped

if TYPE_CHECKING:
    from ..segmentation.result import LegendEntry

Segmenter = Annotated[Path, Argument(metavar="MODEL", help="A .tflite or .onnx file.")]
Segmenters = Annotated[
    list[Path], Argument(metavar="MODEL...", help="Give a model's options once for each, with 'auto' to pass.")
]
Opacity = Annotated[float, Option(min=0, max=1, help="Of the class colours.")]


class _RunByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if not args or args[0] in (*self.commands, "--help") else ["run", *args])


segment = Typer(
    name="segment",
    cls=_RunByDefault,
    help="Semantic segmentation with any TFLite or ONNX model: regrow segment MODEL PHOTO...",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@segment.command()
@with_model_options
def run(
    options: ModelOptions,
    model: Segmenter,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Pictures, folders of them, or videos.")],
    output: Annotated[Path, Option("--output", "-o", help="A folder, or one input's overlay.")] = Path("segmented"),
    opacity: Opacity = 0.5,
    legend: Annotated[bool, Option("--legend", help="Draw the legend under a picture's overlay.")] = False,
    masks: Annotated[bool, Option("--masks", help="Save the mask of each frame of a video too.")] = False,
    as_json: Json = False,
) -> None:
    """Write each input's overlay and mask, and list its classes. The word `run` may be left out."""
    from ..segmentation import batch

    jobs = batch.plan(inputs, output, masks)
    records, failures = [], []
    for outcome in batch.run(options.load([model])[0], jobs, opacity, legend, note):
        paths = {key: path and str(path) for key, path in asdict(outcome.job).items()}
        if outcome.error:
            failures.append({"source": paths["source"], "error": outcome.error})
            if len(jobs) > 1:
                note(outcome.error)
        elif as_json:
            facts = {"frames": outcome.frames, "inference_ms": outcome.inference_ms}
            records.append(paths | facts | {"legend": list(map(asdict, outcome.legend))})
        else:
            written = " and ".join(filter(None, (paths["overlay"], paths["mask"])))
            frames = f"{outcome.frames:,} frames, " * outcome.job.is_video
            heading = f"{paths['source']} -> {written} ({frames}{outcome.inference_ms:.1f} ms inference)"
            show({}, "\n".join([heading, *(f"  {e.share:6.1%}  {e.colour}  {e.label}" for e in outcome.legend)]), False)
    if as_json and (records or len(jobs) > 1):
        show({"results": records, "failures": failures}, "", as_json)
    if failures:
        raise RegrowError(failures[0]["error"] if len(jobs) == 1 else f"{len(failures)} of {len(jobs)} inputs failed.")


@segment.command()
@with_model_options
def compare(
    options: ModelOptions,
    photo: Annotated[Path, Argument(metavar="PHOTO")],
    models: Segmenters,
    output: Annotated[Path, Option("--output", "-o", help="The picture to write.")] = Path("comparison.png"),
    repeats: Annotated[int, Option(min=1, help="Each time is the median of this many runs.")] = 5,
    opacity: Opacity = 0.5,
    as_json: Json = False,
) -> None:
    """Show several models side by side on one photo, with their times."""
    from ..inference.progress import counted
    from ..segmentation.comparison import draw_trials, try_model
    from ..segmentation.segmenter import as_rgb

    if output.resolve() == photo.resolve():
        raise RegrowError(f"{output} is the photo. Choose another output.")
    pixels, segmenters = as_rgb(photo), options.load(models)
    trials = [try_model(each, pixels, repeats, opacity) for each in counted(segmenters, len(models), "models", note)]
    draw_trials(trials, output)
    width = max(len(trial.model) for trial in trials)
    lines = [f"{'model':<{width}}  inference     in all  classes"]
    lines += [f"{t.model:<{width}}{t.inference_ms:8.1f} ms{t.total_ms:8.1f} ms  {_largest(t.legend)}" for t in trials]
    records = [{key: value for key, value in asdict(trial).items() if key != "overlay"} for trial in trials]
    show({"picture": str(output), "models": records}, "\n".join([*lines, f"Wrote {output}"]), as_json)


@segment.command()
@with_model_options
def score(
    options: ModelOptions,
    model: Segmenter,
    photos: Annotated[Path, Argument(metavar="PHOTOS", help="A folder of photos.")],
    masks: Annotated[Path, Argument(metavar="MASKS", help="A folder of grey or indexed masks, of the same names.")],
    classes: Annotated[
        Path | None, Option(help="The masks' classes, if not the model's: lines such as 'Tree: vegetation, terrain'.")
    ] = None,
    ignore: Annotated[
        list[int] | None, Option(help="A mask value that marks unlabelled pixels. [default: 255]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure mIoU against labelled masks."""
    from ..segmentation import scoring

    found = scoring.score(options.load([model])[0], photos, masks, classes, ignore or None, note)
    lines = [f"{iou:.3f}  {name}" for name, iou in found.iou.items()]
    lines.append(f"mIoU {found.miou:.3f}, pixel accuracy {found.pixel_accuracy:.1%}, on {found.pictures} pictures")
    show(asdict(found), "\n".join(lines), as_json)


@segment.command()
def convert(
    source: Annotated[Path, Argument(metavar="SOURCE", help="An .onnx file, or a .pt2 file that you trust.")],
    output: Annotated[Path, Option("--output", "-o", help="The .tflite or .onnx file to write.")],
    normalise: Annotated[str | None, Option("--normalise", "--normalize", help="As for `run`. It is stored.")] = None,
    mean: Annotated[str | None, Option(help="As for `run`.")] = None,
    std: Annotated[str | None, Option(help="As for `run`.")] = None,
    labels: Annotated[Path | None, Option(help="As for `run`. They are stored.")] = None,
    size: Annotated[str | None, Option(help="WIDTHxHEIGHT, where the model leaves it open.")] = None,
    kind: Annotated[str | None, Option(help="As for `run`.")] = None,
    argmax: Annotated[bool, Option("--argmax", help="End the model in a 1xHxW mask.")] = False,
    photo: Annotated[list[Path] | None, Option(help="A photo to compare the stages on.")] = None,
    onnx2tf: Annotated[Path | None, Option(help="The onnx2tf program, if not on PATH or in REGROW_ONNX2TF.")] = None,
    as_json: Json = False,
) -> None:
    """Convert from PyTorch to ONNX to TFLite, and check each stage's masks against the one before."""
    from ..segmentation import convert_segmenter

    stages = convert_segmenter(
        source,
        output,
        size=parse_size(size),
        normalise=normalise,
        mean=parse_numbers(mean),
        std=parse_numbers(std),
        labels=labels,
        kind=kind,
        argmax=argmax,
        photos=photo or (),
        onnx2tf=onnx2tf,
        note=note,
    )
    if stages[0].classes_seen < 2:
        note("The masks that were compared hold one class, so they show little. Give a real --photo.")
    show({"stages": [asdict(s) | {"path": str(s.path)} for s in stages]}, "\n".join(map(str, stages)), as_json)


@segment.command()
@with_model_options
def serve(
    options: ModelOptions,
    models: Segmenters,
    host: Host = "127.0.0.1",
    port: ListenPort = 8000,
    token: Token = None,
    max_upload: MaxUpload = 32,
) -> None:
    """Serve a page for a phone or a browser: take a photo, pick a model, see the result."""
    from ..extras import needing

    with needing("segment"):
        from ..segmentation.page import page_app

        serve_until_stopped(page_app(options.load(models)), host, port, token, max_upload)


def _largest(legend: Sequence["LegendEntry"]) -> str:
    return ", ".join(f"{entry.label} {entry.share:.0%}" for entry in legend[:3])
