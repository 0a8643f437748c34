"""The kinds of input, task and label."""

from typing import Literal

InputType = Literal["float32", "int16", "uint8", "int8"]
Task = Literal["classes", "value", "anomaly", "outputs"]  # "outputs" is a network's tensor, with no further meaning
Label = bool | int | float | str
