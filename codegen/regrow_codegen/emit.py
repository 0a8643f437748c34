"""Renders a program as the files of a self-contained C folder."""

import functools
import re
from importlib.resources import files

import jinja2
import numpy as np

from . import ctext
from .api import functions
from .cdata import C_TYPES, Table, narrow
from .description import Description, features_signature
from .graph import Lowered, Site
from .link import Link
from .program import Program
from .summary import summarise
from .templating import environment

RUNTIME_FOLDERS = ("runtime", "layers", "neural", "learning", "storage", "link")


def emit(program: Program, link: Link | None = None) -> dict[str, str]:
    """File names and their text. The same program always gives the same bytes."""
    graph, name = program.graph, program.name
    interface = graph.interface
    description = Description.of(graph)
    tables = _label_tables(program)
    structs = program.state.with_parts()
    if link:
        tables += link.tables(program, description)
        structs.append(link.struct(program))
    context = {
        "m": name,
        "M": name.upper(),
        "program": program,
        "interface": interface,
        "learner": graph.learner,
        "link": link,
        "structs": structs,
        "tables": tables,
        "has_table": {table.name for table in tables},
        "functions": functions(program, link is not None),
        "label_names": ctext.constants(f"{name}_label", interface.labels),
        "channel_names": ctext.constants(f"{name}_channel", interface.channels),
        "category_names": [
            ctext.constants(feature.replace("_FEATURE_", "_CATEGORY_", 1), categories)
            for feature, categories in zip(program.feature_names, interface.categories, strict=True)
        ],
        "summary": summarise(program),
        "signature": description.signature,
        "features_signature": features_signature(graph),
    }
    emitted = {f"{name}.{suffix}": _templates().get_template(f"model.{suffix}.j2").render(context) for suffix in "hc"}
    waiting = list(emitted.values())
    while waiting:
        for header in re.findall(r'^#include "(\w+\.h)"', waiting.pop(), re.MULTILINE):
            if header not in emitted:
                emitted[header] = _runtime()[header]
                waiting.append(emitted[header])
    return emitted


def _label_tables(program: Program) -> list[Table]:
    interface = program.graph.interface
    labels = interface.labels
    if not interface.integer_labels:
        names = [str(label).encode(errors="surrogatepass") for label in labels]
        return [
            Table("label_text", np.frombuffer(b"".join(names), np.uint8), "the labels' names in UTF-8"),
            Table("label_start", narrow(np.cumsum([0, *map(len, names)])), "where each name starts"),
        ]
    if labels == tuple(range(len(labels))):
        return []
    return [Table("labels", np.array(labels, np.int32), "the label of each class")]


@functools.cache
def _runtime() -> dict[str, str]:
    root = files("regrow_firmware")
    return {
        header.name: header.read_text("utf-8") for folder in RUNTIME_FOLDERS for header in (root / folder).iterdir()
    }


@functools.cache
def _templates() -> jinja2.Environment:
    templates = environment("regrow_codegen", render_layer=_render_layer)
    templates.filters["ctype"] = C_TYPES.get
    return templates


def _render_layer(lowered: Lowered, site: Site, scratch: str = "", last: bool = True) -> str:
    names = {"m": site.model, "p": site.prefix, "state_t": f"{site.model}_state_t", "x_t": site.inputs[0].ctype}
    template = _templates().get_template(lowered.template)
    return template.render(lowered.context, lowered=lowered, site=site, scratch=scratch, last=last, **names)
