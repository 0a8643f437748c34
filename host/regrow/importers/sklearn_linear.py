"""scikit-learn's linear and logistic regressions."""

from typing import Any

import numpy as np

from regrow_codegen.layers.linear import Linear

from .head import Head, refuse_multi_output, task_of


def import_linear(estimator: Any) -> Head:
    task, labels = task_of(estimator)
    coefficients = estimator.coef_.toarray() if hasattr(estimator.coef_, "toarray") else estimator.coef_
    weights = np.atleast_2d(coefficients).astype(np.float64)
    if task == "value":
        refuse_multi_output(estimator, len(weights))
    bias = np.zeros(len(weights)) + estimator.intercept_
    layer = Linear(np.zeros(weights.shape[1]), weights, bias, "identity" if task == "value" else "softmax")
    return Head(layer, task, labels, takes_nan=False)
