"""The build script of the local PlatformIO platform. Its upload port is an emulated board's flash file."""

import shlex
import shutil
from pathlib import Path

from SCons.Script import DefaultEnvironment

from regrow import RegrowError
from regrow.boards import find_board
from regrow.emulation import program
from regrow.firmware import link_file
from regrow.image import intel_hex, read_image

env = DefaultEnvironment()
board = find_board(env.GetProjectOption("custom_board"))
elf, hex_file = (Path(env.subst("$BUILD_DIR"), f"firmware.{kind}") for kind in ("elf", "hex"))


def build(target: object, source: object, env: DefaultEnvironment) -> str | None:
    folder = Path(env.subst("$PROJECT_SRC_DIR"))
    paths = [folder / name for name in env.MatchSourceFiles(str(folder), env.get("SRC_FILTER"), ["c", "h"])]
    flags = shlex.split(" ".join(env.get("BUILD_FLAGS", [])))
    try:
        shutil.copyfile(link_file(board, {path.name: path.read_text("utf-8") for path in paths}, "reset", flags), elf)
    except RegrowError as error:
        return str(error)
    hex_file.write_text(intel_hex(elf))
    image = read_image(elf, board.origin)
    print(f"Flash: {len(image.flash):,} bytes of {board.flash:,}. RAM: {image.ram:,} of {board.ram:,}.")
    return None


def upload(target: object, source: object, env: DefaultEnvironment) -> str | None:
    flash = env.get("UPLOAD_PORT")
    if not flash or not board.emulator or (Path(flash).exists() and not Path(flash).is_file()):
        return "Give an upload_command, or as the upload port the file of the emulated board's flash."
    try:
        program(board, Path(flash), read_image(elf, board.origin).flash)
    except RegrowError as error:
        return str(error)
    return None


firmware = env.AlwaysBuild(env.Command([str(hex_file), str(elf)], [], env.Action(build, "Building $TARGET")))
env.AlwaysBuild(
    env.Alias("upload", firmware, env.Action("$UPLOADCMD" if env.get("UPLOADCMD") else upload, "Uploading"))
)
env.Default(firmware)
