"""The same fitted model as C from emlearn, micromlgen and m2cgen, each at its quickest settings."""

import re
from pathlib import Path
from typing import Any

import emlearn
import m2cgen
import micromlgen
import numpy as np
from sklearn.base import clone, is_classifier

from .cores import Subject


def float_peers(estimator: Any, rows: np.ndarray) -> dict[str, Subject]:
    regresses = not is_classifier(estimator)
    returns = "float" if regresses else "int32_t"
    inline = emlearn.convert(estimator, method="inline", dtype="float").save(name="peer")

    ported = micromlgen.port(estimator, classname="Peer").replace("#pragma once", "").replace("<cstdarg>", "<stdint.h>")
    ported += f'\nextern "C" {returns} peer_predict(float *x) {{ return Eloquent::ML::Port::Peer().predict(x); }}\n'

    scored = "#include <stdint.h>\n" + re.sub(
        r"^(void|double) ", r"static \1 ", m2cgen.export_to_c(estimator), flags=re.MULTILINE
    )
    if regresses:
        scored += "\nfloat peer_predict(double *x) { return score(x); }\n"
    else:
        count = estimator.n_classes_
        scored += f"""
int32_t peer_predict(double *x) {{
    double scores[{count}];
    int32_t best = 0;
    score(x, scores);
    for (int i = 1; i < {count}; i++) if (scores[i] > scores[best]) best = i;
    return best;
}}
"""
    return {
        "emlearn": Subject({"peer.c": inline}, "peer_predict", rows, regresses),
        "micromlgen": Subject({"peer.cpp": ported}, "peer_predict", rows, regresses),
        "m2cgen": Subject({"peer.c": scored}, "peer_predict", rows.astype(np.float64), regresses),
    }


def emlearn_table(estimator: Any, X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> Subject:
    """Its table mode takes only int16, so the model is fitted again on features scaled to that."""
    scale = 16_000 / np.abs(np.vstack([X, rows])).max(axis=0).clip(1e-9)
    refitted = clone(estimator).fit((X * scale).round(), y)
    headers = {path.name: path.read_text() for path in Path(emlearn.includedir).glob("*.h")}
    source = emlearn.convert(refitted, method="loadable").save(name="peer")
    return Subject(
        {**headers, "peer.c": source},
        "peer_predict",
        (rows * scale).round().astype(np.int16),
        not is_classifier(estimator),
    )
