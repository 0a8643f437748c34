"""ONNX Runtime, with its telemetry off."""

import os

# Its official builds report to Microsoft, and store an identifier, unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

__all__ = ["onnxruntime"]
