"""A model as a plain folder of C, with a CMake file."""

from regrow_codegen.emit import emit
from regrow_codegen.link import Link
from regrow_codegen.program import Program

from .rendering import render


def model_sources(program: Program, link: Link | None) -> dict[str, str]:
    return emit(program, link) | ({f"{program.name}_link.h": render("link.h", program)} if link else {})


def plain_files(program: Program, link: bool) -> dict[str, str]:
    return model_sources(program, Link() if link else None) | {"CMakeLists.txt": render("CMakeLists.txt", program)}
