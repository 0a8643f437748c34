"""The commands that build firmware, and put it on a board."""

from pathlib import Path
from typing import Annotated

from typer import Option

from regrow_codegen.errors import RegrowError

from .options import Flash, Json, ModelFile
from .output import note, show
from .reaching import BOOT_NOTES, Baud, emulated_flash

Board = Annotated[str, Option(help="A board of `regrow boards`, or the folder of your own.")]
Folder = Annotated[
    Path | None, Option("--output", "-o", help="The project's folder. By default it is in .regrow, beside the model.")
]
Platform = Annotated[
    str | None,
    Option(
        help="PlatformIO's platform: official, local (no downloads) or any other. By default local, where it will do."
    ),
]
Transfer = Annotated[bool, Option(help="Let a host pull the samples and push a model.")]


def build(
    model: ModelFile,
    board: Board = "virtual-m4",
    output: Folder = None,
    platform: Platform = None,
    transfer: Transfer = True,
    as_json: Json = False,
) -> None:
    """Build a board's stock firmware around the model, with PlatformIO."""
    from ..boards import find_board
    from ..flashing.platformio import choose_platform, write_project
    from ..model import load

    found = find_board(board)
    if found.framework == "micropython":
        raise RegrowError("A MicroPython board takes a module. Use `regrow emit --format micropython`, or `flash`.")
    platform, graph = choose_platform(found, platform, needs_uploader=False), load(model).graph
    note(f"Building for {found.name}")
    project = write_project(found, graph, output or model.parent / ".regrow" / found.name, platform, transfer)
    project.run(note)
    files = list(map(str, project.products))
    result = {"board": found.name, "platform": platform, "project": str(project.folder), "files": files}
    show(result, "\n".join([f"Built the firmware for {found.name}:", *files]), as_json)


def flash(
    model: ModelFile,
    board: Board = "virtual-m4",
    port: Annotated[str | None, Option(help="The board's serial port. By default it is looked for on USB.")] = None,
    flash: Flash = None,
    output: Folder = None,
    platform: Platform = None,
    upload_command: Annotated[
        str | None, Option(help="Your own uploader, as PlatformIO takes it: $SOURCE is the firmware.")
    ] = None,
    name: Annotated[str | None, Option(help="The MicroPython module's name. By default, the model file's.")] = None,
    transfer: Transfer = True,
    baud: Baud = 115_200,
    as_json: Json = False,
) -> None:
    """Put the model on a board, and check that it runs there. With none plugged in, the emulated one gets it."""
    from regrow_codegen.ctext import model_name_from
    from regrow_codegen.program import lower

    from ..boards import find_board
    from ..emulation import simulate
    from ..flashing import confirm, mpremote
    from ..flashing.platformio import choose_platform, write_project
    from ..model import load
    from ..ports import close_port, find_port, open_port, plugged_in

    found, loaded = find_board(board), load(model)
    if port and found.emulator == "unicorn":
        raise RegrowError(f"{found.name} is only emulated. With --port, give the --board that is plugged in.")
    if port and flash:
        raise RegrowError("--flash is an emulated board's memory. Give it or --port, not both.")
    given = None if port == "auto" else port
    if port == "auto" or (not port and not flash and plugged_in(found)):
        port = find_port(found if found.usb else None)
    if port:
        close_port(open_port(port, baud))  # so that a wrong port is reported before the build
    emulated = bool(found.emulator) and not port and not upload_command
    if emulated:
        if found.usb and not flash:
            note(f"No {found.name} is plugged in, so the emulated one gets the model")
        flash = emulated_flash(model, loaded, found, flash).absolute()

    if found.framework != "micropython":
        platform = choose_platform(found, platform, needs_uploader=not emulated and not upload_command)
        if not upload_command and emulated != (platform == "local"):
            raise RegrowError(
                f"No {found.name} is plugged in, and only --platform local uploads to an emulator."
                if emulated
                else "The local platform has no uploader for a real board. Give --upload-command."
            )
        note(f"Building for {found.name}")
        folder = output or model.parent / ".regrow" / found.name
        project = write_project(found, loaded.graph, folder, platform, transfer, upload_command)
        project.run(note, str(flash) if emulated else port, upload=True)
    elif not transfer:
        raise RegrowError("The MicroPython module always has pull and push. Leave out --no-transfer.")
    elif port:
        mpremote.install(lower(loaded.graph, name or model_name_from(model.stem)), port, note)

    if emulated:
        with simulate(loaded if found.framework else None, board, flash) as line:
            place, state = f"the emulated {found.name}", confirm(loaded, found, line, baud, note)[1]
    else:
        # A board's own USB port may come back under another name.
        port, state = confirm(loaded, found, given or (None if found.usb else port), baud, note)
        place = f"the {found.name} on {port}"
    if state and state.loaded in BOOT_NOTES:
        note(BOOT_NOTES[state.loaded])
    result = {"board": found.name, "port": port, "emulated": emulated, "samples": state.samples if state else 0}
    show(result, f"{model} now runs on {place}.", as_json)
