"""One self-contained HTML page about a model, and the part of it that a notebook shows."""

import functools
from typing import TYPE_CHECKING

import jinja2
import numpy as np

from regrow_codegen.summary import summary_rows

from ..boards import Board

if TYPE_CHECKING:
    from ..model import Model


def page(
    model: "Model", title: str, board: Board | None = None, rows: tuple[np.ndarray, np.ndarray] | None = None
) -> str:
    """It has no script and fetches nothing. With labelled `rows`, the scores are measured on them by the C."""
    from . import charts, findings, tree_drawing

    record, interface = model.record, model.graph.interface
    score = findings.score_on(model.compile(), *rows) if rows else record and record.score
    labels = findings.labels_of(interface, rows[1] if rows else None)
    return (
        _templates()
        .get_template("page.html.j2")
        .render(
            title=title,
            model=model,
            interface=interface,
            record=record,
            score=score,
            layers=summary_rows(model.program),
            memory=findings.memory(model, board),
            confusion=score and score.confusion is not None and charts.confusion(score.confusion, labels),
            trade_off=record and record.trials and charts.trade_off(record.trials),
            comparison=model.pulled and findings.compare(model, rows),
            drawings=tree_drawing.drawings(model),
        )
    )


def fragment(model: "Model") -> str:
    return _templates().get_template("summary.html.j2").render(model=model, layers=summary_rows(model.program))


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("regrow", "report/templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,.0f}".format,
        "score": lambda value, metric: f"{value:.1%}" if metric == "accuracy" else f"{value:.3f}",
        "cut": lambda text, most: text if len(text) <= most else text[: most - 1] + "…",
    }
    return environment
