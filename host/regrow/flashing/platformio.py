"""Builds and uploads the stock firmware with PlatformIO."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph

from ..boards import Board
from ..firmware import build_firmware, require_fit
from ..packaging import write_package
from .project import project_files
from .running import run_tool

LOCAL_SETTINGS = {"PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no", "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true"}
NOISE = re.compile(r"Verbose mode|-{9}|={9}|$")


@dataclass(frozen=True)
class Project:
    board: Board
    folder: Path
    platform: str

    @property
    def products(self) -> list[Path]:
        return sorted((self.folder / ".pio" / "build" / self.board.name).glob("firmware.*"))

    def run(self, note: Callable[[str], None], upload_to: str | None = None, upload: bool = False) -> None:
        arguments = ["run", "--project-dir", str(self.folder), *["--target", "upload"] * upload]
        arguments += ["--upload-port", upload_to] if upload_to else []
        settings = LOCAL_SETTINGS | {"PLATFORMIO_CORE_DIR": str(local_core())} if self.platform == "local" else {}
        done, log = run_tool("platformio", arguments, lambda line: None if NOISE.match(line) else note(line), settings)
        if not done:
            raise RegrowError(self._failure(log))

    def _failure(self, log: str) -> str:
        name = self.board.name
        if re.search(r"greater than maximum|will not fit in region|region \S+ overflowed", log):
            return f"The model is too big for {name}. `regrow train --board {name}` sizes the learning to fit."
        if re.search(r"HTTPClientError|InternetConnectionError|UnknownPackageError", log):
            offline = "" if self.board.framework else ", or build with --platform local, which downloads nothing"
            return f"PlatformIO could not download the tools for {name}. Connect to the internet{offline}."
        if "[upload]" in log:
            return f"The upload to {name} failed, as shown above. Check the board and its cable, and try again."
        return f"PlatformIO could not build for {name}, as shown above. The project is in {self.folder}."


def local_core() -> Path:
    """The local platform brings an SCons of its own, which must not end up among the user's packages."""
    return platformdirs.user_cache_path("regrow") / "platformio"


def choose_platform(board: Board, asked: str | None, needs_uploader: bool) -> str:
    """The local one downloads nothing. The official one has the frameworks, and the tools that upload."""
    can_be_local = not board.framework and (board.core != "avr" or shutil.which("avr-gcc"))
    platform = asked or ("local" if not board.platformio or (can_be_local and not needs_uploader) else "official")
    if platform == "local" and board.framework:
        raise RegrowError(f"{board.name} needs the {board.framework} framework. Leave out --platform local.")
    if platform != "local" and not board.platformio:
        raise RegrowError(f"PlatformIO has no platform for {board.name}. Use --platform local.")
    return platform


def write_project(
    board: Board, graph: Graph, folder: Path, platform: str, transfer: bool = True, upload_command: str | None = None
) -> Project:
    """Refuses first a model that does not fit: exactly where Regrow can link it, and otherwise by an estimate."""
    if platform == "local" or not (board.framework or board.core == "avr"):
        build_firmware(board, graph, transfer)
    else:
        require_fit(board, graph, guess_code=board.core != "avr")
    write_package(folder, project_files(board, graph, platform, transfer, upload_command))
    return Project(board, folder, platform)
