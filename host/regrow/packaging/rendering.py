"""Renders the files that go around a model's C."""

import functools

import jinja2
import numpy as np

from regrow_codegen import ctext
from regrow_codegen.api import functions
from regrow_codegen.program import Program


def render(template: str, program: Program, **context: object) -> str:
    calls = {function.name for function in functions(program, link=False)}
    names = {"m": program.name, "M": program.name.upper(), "program": program, "calls": calls}
    return _templates().get_template(f"{template}.j2").render(names | context)


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("regrow.packaging"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = ctext.comment
    environment.globals["numpy"] = np
    return environment
