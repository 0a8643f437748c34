"""The commands that simulate the H&M governor, run it on real models, and serve its offloading."""

import itertools
import signal
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from regrow_codegen.errors import RegrowError, require_choice

from .options import Json
from .output import note, show
from .serving import Host, ListenPort, MaxUpload, Token, serve_until_stopped

if TYPE_CHECKING:
    from ..governor import Model

Task = Annotated[str, Option(help="A result is the model's own output (raw), or a mask (segment).")]
Normalise = Annotated[
    str | None, Option("--normalise", "--normalize", help="Of every model: 0..1, -1..1, 0..255 or imagenet.")
]
Threads = Annotated[int, Option(help="For inference.")]

govern = Typer(
    name="govern",
    help="Hold an inference loop's frame rate under heat and memory limits, with edge offloading.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@govern.command()
def simulate(
    seed: Annotated[int, Option(help="Of the first scenario.")] = 0,
    scenarios: Annotated[int, Option(min=1, max=10_000)] = 5,
    seconds: Annotated[int, Option(help="The length of each.")] = 600,
    figure: Annotated[
        Path | None, Option("--figure", "-o", help="Where to draw Figure 4. [default: figure4.png, without --json]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare the policies on simulated phones, and draw the paper's Figure 4."""
    from ..extras import needing
    from ..governor.simulation.comparison import HEADINGS, compare, table_rows
    from ..governor.simulation.scenario import figure_4_scenario

    result = compare(range(seed, seed + scenarios), seconds, note)
    rows = [list(HEADINGS), *table_rows(result)]
    lines = [f"Simulated: {scenarios} scenarios of {seconds} s, from seed {seed}"]
    for row in rows:
        cells = (cell.rjust(len(heading) + 2) for cell, heading in zip(row[1:], HEADINGS[1:], strict=True))
        lines.append((row[0].ljust(10) + "".join(cells)).rstrip())
    show(result, "\n".join(lines), as_json)
    figure = figure or (None if as_json else Path("figure4.png"))
    if figure:
        with needing("govern"):
            from ..governor.simulation.figure import draw_figure
        draw_figure(figure_4_scenario(), figure)
        note(f"Drew {figure}")


@govern.command()
def run(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A video, a picture or a folder of pictures.")],
    models: Annotated[
        list[str], Argument(metavar="MODEL=ACCURACY...", help=".tflite or .onnx files, as in a.onnx=71.5")
    ],
    fps: Annotated[float, Option(help="The target frame rate.")],
    seconds: Annotated[float | None, Option(min=0, help="Repeat the source for this long.")] = None,
    task: Task = "raw",
    normalise: Normalise = None,
    threads: Threads = 1,
    policy: Annotated[str, Option(help="predictive or paper.")] = "predictive",
    server: Annotated[str | None, Option(help="The address that `regrow govern serve` printed.")] = None,
    token: Token = None,
    server_accuracy: Annotated[float | None, Option(help="That of its model, if not the best one here.")] = None,
    deadline: Annotated[float, Option(help="Seconds, after which an offloaded frame runs here.")] = 0.5,
    set_clocks: Annotated[bool, Option("--set-clocks", help="It may lower the CPU's and GPU's clocks.")] = False,
    limit: Annotated[float | None, Option(help="The temperature to stay under, in C.")] = None,
    reserve: Annotated[float, Option(help="The memory to leave free, in MB.")] = 64,
    log: Annotated[Path | None, Option(help="A new CSV file, with a row a second. [default: govern-TIME.csv]")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A folder for each frame's result, as .npz.")] = None,
    root: Annotated[Path, Option(help="Where sys/ and proc/ are.", exists=True, file_okay=False)] = Path("/"),
    as_json: Json = False,
) -> None:
    """Run real models under the governor, with live status and a CSV log. Ctrl-C ends it cleanly."""
    from ..governor import Governor
    from ..governor.frames import read_frames, save_result

    ladder = [_model(*_split(entry), task, normalise, threads) for entry in models]
    if len({model.name for model in ladder}) < len(ladder):
        ladder = [replace(model, name=str(_split(entry)[0])) for model, entry in zip(ladder, models, strict=True)]
    frames = read_frames(source, repeat=seconds is not None)
    log = log or Path(time.strftime("govern-%Y%m%d-%H%M%S.csv"))
    first, ran, stopping = next(frames), Counter[str](), list[object]()
    note(f"Measuring {len(ladder)} models")
    with Governor(
        ladder,
        fps,
        first,
        policy=policy,
        server=server,
        token=token,
        server_accuracy=server_accuracy,
        deadline=deadline,
        set_clocks=set_clocks,
        limit=limit,
        reserve_mb=reserve,
        log=log,
        on_slot=lambda status: note(str(status)),
        root=root,
        note=note,
    ) as governor:
        for each in governor.setup.models:
            note(f"  {each.name}: {1000 * each.seconds:.1f} ms, {each.megabytes:.0f} MB")
        start, taken = time.monotonic(), 0

        def until_stopped() -> Iterator[Any]:
            nonlocal taken
            for frame in itertools.chain([first], frames):
                if stopping or (seconds is not None and time.monotonic() - start >= seconds):
                    return
                taken += 1
                yield frame

        def stop(*_: object) -> None:
            stopping.append(signal.signal(signal.SIGINT, signal.default_int_handler))  # a second Ctrl-C does not wait

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        for result in governor.run(until_stopped()):
            ran[result.model] += 1
            if output:
                save_result(output, result)
        elapsed = time.monotonic() - start
    summary = {"frames": taken, "results": ran.total(), "seconds": elapsed, "by_model": dict(ran)}
    lines = [f"{taken:,} frames, {ran.total():,} results, in {elapsed:.1f} s" + f"; logged to {log}" * log.exists()]
    lines += [f"{count:8,}  {name}" for name, count in ran.most_common()]
    details = {"models": list(map(asdict, governor.setup.models)), "log": str(log) if log.exists() else None}
    show(summary | details, "\n".join(lines), as_json)


@govern.command()
def serve(
    model: Annotated[Path, Argument(metavar="MODEL", help="The largest model, as a .tflite or .onnx file.")],
    task: Task = "raw",
    normalise: Normalise = None,
    threads: Threads = 1,
    host: Host = "127.0.0.1",
    port: ListenPort = 8001,
    token: Token = None,
    max_upload: MaxUpload = 32,
) -> None:
    """Run the frames that governors offload."""
    from ..extras import needing

    with needing("govern"):
        from ..governor.offload_server import offload_app

    serve_until_stopped(offload_app(_model(model, 0, task, normalise, threads)), host, port, token, max_upload)


def _split(entry: str) -> tuple[Path, float]:
    path, _, accuracy = entry.rpartition("=")
    try:
        return Path(path.strip()), float(accuracy.rstrip("% ").replace(",", ".") if path else "")
    except ValueError as error:
        raise RegrowError(f"{entry} lacks its accuracy, by which the models rank. Write it as FILE=71.5.") from error


def _model(path: Path, accuracy: float, task: str, normalise: str | None, threads: int) -> "Model":
    from ..governor import Model

    require_choice("--task", task, ("raw", "segment"))
    make = Model.from_file if task == "raw" else Model.from_segmenter
    return make(path, accuracy, normalise=normalise, threads=threads)
