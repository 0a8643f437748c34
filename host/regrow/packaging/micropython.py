"""A model as a MicroPython module: native .mpy files, a USER_C_MODULES folder, and a main.py that serves the link."""

import keyword
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from regrow_codegen.emit import emit
from regrow_codegen.errors import RegrowError
from regrow_codegen.link import Link
from regrow_codegen.program import Program

from .. import toolchain
from .mpy_file import ARCHES, native_module
from .rendering import render

LINK = Link(payload=192)  # a whole frame fits the 260 bytes in which a port gathers its input
MOST_FUNCTIONS = 18
FUNCTION_BYTES = 24
ARCH_OF_CORE = {"cortex-m0": "armv6m", "cortex-m4": "armv7emsp", "cortex-m55": "armv7emsp", "rv32": "rv32imc"}
# An import would find something else first, or main.py uses the name.
TAKEN = re.compile(
    r"main|boot|array|asyncio|binascii|bluetooth|btree|builtins|cmath|collections|deflate|esp|esp32|ffi|framebuf|gc|"
    r"hashlib|heapq|io|json|machine|micropython|network|os|platform|pyb|random|re|rp2|select|socket|ssl|struct|sys|"
    r"vfs|read|write|waiting|serve|byte|error|milliseconds|STATE"
)


def micropython_files(program: Program) -> dict[str, str | bytes]:
    """With a native module for the program's core, or for every architecture if that is generic."""
    if program.core == "avr":
        raise RegrowError("MicroPython does not run on AVR. Use --format arduino.")
    name = program.name
    arches = [ARCH_OF_CORE[program.core]] if program.core in ARCH_OF_CORE else list(ARCHES)
    usermod = _sources(program) | {f"{name}_module.c": _module(program, [])}
    usermod |= {file: render(file, program) for file in ("micropython.mk", "micropython.cmake")}
    return {
        "main.py": render("main.py", program),
        **{f"{arch}/{name}.mpy": module for arch, module in native_modules(program, arches).items()},
        **{f"usermod/{name}/{file}": text for file, text in usermod.items()},
    }


def board_files(program: Program, arch: str) -> dict[str, bytes]:
    """What goes into a board's file system."""
    return {
        f"{program.name}.mpy": native_modules(program, [arch])[arch],
        "main.py": render("main.py", program).encode(),
    }


def memory_bytes(program: Program) -> int:
    """Of the heap, besides the module's code and constants. Padding is allowed for."""
    row = program.graph.interface.input.nbytes
    return program.ram + LINK.struct(program).nbytes + row + MOST_FUNCTIONS * FUNCTION_BYTES + 24


def native_modules(program: Program, arches: Iterable[str]) -> dict[str, bytes]:
    name, sources = program.name, _sources(program)
    sources |= toolchain.shipped("regrow_firmware", "micropython/rg_dynamic.h", "micropython/native.ld")
    # The module defines the model's own state, in the memory that the loader gives it.
    sources[f"{name}.c"] = sources[f"{name}.c"].replace(f"static {name}_state_t {name}_state;", "")
    used = set(re.findall(r"MP_QSTR_(\w+)", _glue(program)))
    qstrs = list(dict.fromkeys([name, "FEATURES", *sorted(used)]))
    sources[f"{name}_module.c"] = _module(program, qstrs)

    def build(arch: str) -> tuple[str, bytes]:
        return arch, native_module(ARCHES[arch], sources, f"{name}_module.c", qstrs, memory_bytes(program))

    with ThreadPoolExecutor() as pool:
        return dict(pool.map(build, arches))


def _sources(program: Program) -> dict[str, str]:
    if keyword.iskeyword(program.name) or TAKEN.fullmatch(program.name):
        raise RegrowError(f"In MicroPython the name {program.name!r} is taken. Choose another, with --name.")
    return emit(program, LINK)


def _glue(program: Program) -> str:
    parts = ("objects", "file", "module") if program.graph.learner else ("objects", "module")
    return "\n".join(toolchain.shipped("regrow_firmware", *(f"micropython/rg_{part}.h" for part in parts)).values())


def _module(program: Program, qstrs: list[str]) -> str:
    learner, labels = program.graph.learner, program.graph.interface.labels
    lengths = [len(str(label).encode(errors="surrogatepass")) for label in labels]
    return render(
        "module.c",
        program,
        qstrs=qstrs,
        glue=_glue(program),
        most_functions=MOST_FUNCTIONS,
        memory_bytes=memory_bytes(program),
        longest_label=max([*lengths, learner.shape.label_bytes if learner else 0]),
    )
