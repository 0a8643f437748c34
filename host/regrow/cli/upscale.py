"""The commands that upscale pictures, train a bank of filters and evaluate one."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from regrow_codegen.errors import RegrowError

from .options import Json
from .output import note, show
from .progress import shares

Pictures = Annotated[list[Path], Argument(metavar="PICTURES...", help="Picture files, or folders of them.")]
Preset = Annotated[str, Option(help="fast or best.")]
BankFile = Annotated[Path | None, Option(help="A bank from upscale-train, in place of the preset's.")]
Scale = Annotated[int, Option(help="2 or 4.")]
Device = Annotated[str, Option(help="cpu, or cuda, which has run only in a simulator.")]
Threads = Annotated[int | None, Option(help="By default, one for each core.")]
_DOWNSCALES = "aa, cv, area, lanczos or bilinear"


def upscale(
    pictures: Pictures,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A file or a folder. By default NAME_x2, beside each input.")
    ] = None,
    scale: Scale = 2,
    preset: Preset = "fast",
    bank: BankFile = None,
    kind: Annotated[str | None, Option("--format", help="png (the default), jpg, webp or tif.")] = None,
    recursive: Annotated[bool, Option("--recursive", "-r", help="Go into the folders of a folder.")] = False,
    source: Annotated[str, Option(help="The filters: clean, jpeg, or auto to tell from the pixels.")] = "auto",
    device: Device = "cpu",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Enlarge pictures two or four times, with learned filters."""
    from ..upscaling import Upscaler, batch
    from ..upscaling.inputs import spare_inputs
    from ..upscaling.upscaler import check_scale

    targets = batch.plan(pictures, output, check_scale(scale), kind, recursive)
    spare_inputs([bank] if bank else [], targets.values())
    upscaler = Upscaler(preset, bank=bank, device=device, threads=threads)
    if source != "auto":
        upscaler.chain(source)  # so that a wrong one is refused once
    written, refused = [], []
    for number, (path, target) in enumerate(targets.items(), 1):
        if len(targets) > 1:
            note(f"{number}/{len(targets)} {path}")
        try:
            written.append(batch.upscale_file(upscaler, path, target, scale, source, shares()))
        except RegrowError as error:
            note(f"regrow: {error}")
            refused.append({"input": str(path), "reason": str(error)})
    if written or as_json:
        lines = [f"{row['output']}: {row['width']} x {row['height']}" for row in written]
        show({"written": written, "refused": refused}, "\n".join(lines), as_json)
    if refused:
        raise Exit(2)


def upscale_train(
    pictures: Pictures,
    output: Annotated[Path, Option("--output", "-o", help="The bank file to write.")],
    preset: Preset = "fast",
    downscale: Annotated[
        list[str] | None, Option(help=f"{_DOWNSCALES}. Repeat it for a mix. By default, a mix of the first three.")
    ] = None,
    small: Annotated[
        Path | None, Option(help="A folder of your own half-size copies, with the same names, in place of a downscale.")
    ] = None,
    jpeg: Annotated[bool, Option(help="Also train the filters for JPEG input.")] = True,
    megapixels: Annotated[float, Option(help="The most examples to draw from the pictures.")] = 200,
    as_json: Json = False,
) -> None:
    """Train a bank of upscaling filters on your own pictures."""
    from ..upscaling import train
    from ..upscaling.inputs import list_pictures, spare_inputs

    paths = list_pictures(pictures)
    spare_inputs(paths + (list_pictures(small) if small else []), [output])
    if output.is_dir():
        raise RegrowError(f"Cannot write {output}: it is a folder. Name a file.")
    bank = train(paths, preset, downscale=downscale, small=small, jpeg=jpeg, megapixels=megapixels, progress=shares())
    bank.save(output)
    filters, size = sum(len(table.weights) for table in bank.clean + bank.jpeg), output.stat().st_size
    result = {"bank": str(output), "pictures": len(paths), "filters": filters, "bytes": size}
    show(result, f"{output}: {filters:,} filters from {len(paths):,} pictures, in {size / 1000:,.0f} kB", as_json)


def upscale_eval(
    pictures: Pictures,
    output: Annotated[Path | None, Option("--output", "-o", help="A side-by-side picture to write.")] = None,
    scale: Scale = 2,
    preset: Preset = "fast",
    bank: BankFile = None,
    downscale: Annotated[str, Option(help=f"{_DOWNSCALES}.")] = "aa",
    jpeg: Annotated[int | None, Option(help="Save the small picture as JPEG of this quality.")] = None,
    backoff: Annotated[bool, Option(help="Without it, rare codes get plain Lanczos, as in the paper.")] = True,
    device: Device = "cpu",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Shrink pictures, enlarge them again, and compare PSNR, SSIM and time with bicubic and Lanczos."""
    from ..upscaling import Upscaler, evaluate
    from ..upscaling.inputs import list_pictures, spare_inputs

    paths = list_pictures(pictures)
    spare_inputs(paths + ([bank] if bank else []), [output] if output else [])
    upscaler = Upscaler(preset, bank=bank, device=device, threads=threads, backoff=backoff)
    found = evaluate(paths, upscaler, downscale=downscale, scale=scale, jpeg=jpeg, progress=shares())
    if output:
        from ..pictures import write_picture

        write_picture(output, found.side_by_side)
    lines = [f"{'':<10}{'PSNR':>8}{'SSIM':>8}{'ms':>9}"]
    lines += [f"{name:<10}{s.psnr:>8.2f}{s.ssim:>8.4f}{s.milliseconds:>9.2f}" for name, s in found.means.items()]
    lines.append("Stages on one thread, in ms: " + ", ".join(f"{name} {ms:.2f}" for name, ms in found.stages.items()))
    lines.append(f"Means of {len(paths)} pictures at x{scale}, on luma, after the {downscale} downscale.")
    show({key: value for key, value in asdict(found).items() if key != "side_by_side"}, "\n".join(lines), as_json)
