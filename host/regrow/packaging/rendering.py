"""Renders the files that go around a model's C."""

import functools

import jinja2
import numpy as np

from regrow_codegen.api import functions
from regrow_codegen.program import Program
from regrow_codegen.templating import environment


def render(template: str, program: Program, **context: object) -> str:
    calls = {function.name for function in functions(program, link=False)}
    names = {"m": program.name, "M": program.name.upper(), "program": program, "calls": calls}
    return _templates().get_template(f"{template}.j2").render(names | context)


@functools.cache
def _templates() -> jinja2.Environment:
    return environment("regrow.packaging", numpy=np)
