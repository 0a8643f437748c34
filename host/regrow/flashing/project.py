"""The stock firmware as a PlatformIO project, laid out as Regrow's own repository is."""

import os
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from regrow_codegen.emit import emit
from regrow_codegen.graph import Graph
from regrow_codegen.link import Link
from regrow_codegen.program import lower

from ..boards import Board, all_boards, boards_folder
from ..files import read_file
from ..firmware import AVR_FLAGS, definitions

LOCAL = Path(str(files("regrow.flashing"))) / "local"
MODEL_FOLDER = "build/model"
HEAD = """\
; The stock firmware, made by Regrow from each board's board.toml.
{usage}
[platformio]
src_dir = .

[env]
lib_ldf_mode = off
monitor_speed = 115200
"""
ROOT_USAGE = f"""\
; `regrow build` and `regrow flash` write a project like this one and run it. To work on a port by hand:
;     regrow emit MODEL -o {MODEL_FOLDER} --name model --link
;     pio run -e uno -t upload
; After changing a board.toml, run: python -m regrow.flashing.project > platformio.ini
"""


def project_files(
    board: Board, graph: Graph, platform: str, transfer: bool, upload_command: str | None
) -> dict[str, str]:
    lines = environment(board, platform, f"symlink://{LOCAL}", transfer)
    if platform == "local":
        lines["platform_packages"] = f"platformio/tool-scons @ symlink://{LOCAL / 'scons'}"
    if upload_command:
        lines |= {"upload_protocol": "custom", "upload_command": upload_command}
    model = emit(lower(graph, core=board.core), Link(board.link_payload))
    return {
        "platformio.ini": _ini("", {board.name: lines}),
        **{f"{MODEL_FOLDER}/{name}": text for name, text in model.items()},
        **{place: read_file(path).decode("utf-8-sig", "replace") for place, path in _sources(board).items()},
    }


def root_ini() -> str:
    boards = (board for board in all_boards().values() if board.framework != "micropython")
    local = "symlink://host/regrow/flashing/local"
    return _ini(ROOT_USAGE, {b.name: environment(b, "official" if b.platformio else "local", local) for b in boards})


def environment(board: Board, platform: str, local: str, transfer: bool = True) -> dict[str, str]:
    """The lines of a board's environment. The platform is "official", "local", or any that PlatformIO takes."""
    sources, flags = _sources(board), ["-DRG_NO_TRANSFER"] * (not transfer)
    if platform == "local":
        # Its builder takes the compiler's flags from Regrow, and the files from the filter.
        lines = {"platform": local, "custom_board": board.name if board in all_boards().values() else board.folder}
        wanted = [*sources, f"{MODEL_FOLDER}/*"]
    else:
        lines = board.platformio | ({} if platform == "official" else {"platform": platform})
        wanted = [*(place for place in sources if place.endswith((".c", ".cpp"))), f"{MODEL_FOLDER}/model.c"]
        flags += [f"-I{folder}" for folder in _folders([*sources, f"{MODEL_FOLDER}/"], (".h", "/"))]
        flags += [*definitions(board), *lines.pop("build_flags", "").split()]
        if board.core == "avr":
            flags += [*AVR_FLAGS, "-Wl,--relax"]
        else:
            lines["build_unflags"] = "-Os"
            flags.append("-O2")
        if scripts := [place for place in sources if place.endswith("/link.ld")]:
            lines["board_build.ldscript"] = scripts[0]
            flags += ["-ffreestanding", "-Wl,-e,reset", *(f"-L{folder}" for folder in _folders(sources, (".ld",)))]
    lines["build_src_filter"] = "\n".join(["-<*>", *(f"+<{place}>" for place in wanted)])
    return lines | ({"build_flags": "\n".join(flags)} if flags else {})


def _sources(board: Board) -> dict[str, Path]:
    """Each file's place in the project, and where it is now."""
    firmware = Path(str(files("regrow_firmware")))
    homes = {Path(board.folder): f"boards/{board.name}", boards_folder(): "boards", firmware: "firmware"}
    places = {}
    for path in (firmware / "app/main.c", firmware / "app/rg_port.h", *board.source_paths()):
        home = next((home for home in homes if path.is_relative_to(home)), path.parent)
        inside = Path(os.path.normpath(path.relative_to(home)))
        places[f"{homes.get(home, 'boards')}/{path.name if '..' in inside.parts else inside.as_posix()}"] = path
    return places


def _folders(places: Iterable[str], endings: tuple[str, ...]) -> list[str]:
    return sorted({place.rpartition("/")[0] for place in places if place.endswith(endings)})


def _ini(usage: str, environments: dict[str, dict[str, str]]) -> str:
    text = HEAD.format(usage=usage)
    for name, lines in environments.items():
        text += f"\n[env:{name}]\n"
        for key, value in lines.items():
            text += f"{key} =" + ("\n" + value if "\n" in value else " " + value).replace("\n", "\n    ") + "\n"
    return text


if __name__ == "__main__":
    print(root_ini(), end="")
