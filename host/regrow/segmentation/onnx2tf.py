"""The second stage of a conversion: ONNX to TFLite, by onnx2tf in an environment of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from regrow_codegen.errors import RegrowError

_MAX_SECONDS = 1800


def find_onnx2tf(program: str | os.PathLike[str] | None) -> str:
    name = program or os.environ.get("REGROW_ONNX2TF") or "onnx2tf"
    found = shutil.which(name)
    if not found:
        raise RegrowError(
            f"Cannot find {name}, which TFLite needs. It pins its packages, so install it apart: python3.12 -m venv "
            "DIR && DIR/bin/pip install onnx2tf==2.6.9. Then give --onnx2tf DIR/bin/onnx2tf, or write .onnx alone."
        )
    return os.path.abspath(found)


def to_tflite(program: str, onnx_model: bytes, planar: bool, folder: Path) -> bytes:
    """The model's input must be called `image`: onnx2tf's options pass over a name with a colon."""
    source = folder / "stage.onnx"  # a copy, since onnx2tf overwrites its input
    source.write_bytes(onnx_model)
    keep = [] if planar else ["-kat", "image"]  # or it would transpose an input that is NHWC already
    command = [program, "-i", source.name, "-o", "out", "-v", "error", "--report_op_coverage", *keep]
    # It runs its own helpers by name, and must not import the packages of this environment.
    environment = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTHONHOME")}
    environment["PATH"] = os.pathsep.join([str(Path(program).resolve().parent), os.environ.get("PATH", "")])
    environment.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, errors="replace", timeout=_MAX_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RegrowError(f"onnx2tf did not finish: {error}. Check its installation, or write .onnx alone.") from error

    # An operator that it lacks is no failure to onnx2tf: it writes a custom one, which LiteRT cannot run.
    report = folder / "out" / "stage_op_coverage_report.json"
    coverage = json.loads(report.read_bytes()) if report.exists() else {}
    missing = sorted({*coverage.get("graph_custom_ops", ()), *coverage.get("graph_unsupported_ops", ())})
    if missing:
        raise RegrowError(
            f"These operators do not convert to TFLite: {', '.join(missing)}. Take them out, or write .onnx alone."
        )
    result = folder / "out" / "stage_float32.tflite"  # its float16 file does not run in LiteRT
    if done.returncode or not result.exists():
        lines = (done.stdout + done.stderr).strip().splitlines() or ["it wrote no model"]
        raise RegrowError(f"onnx2tf failed: {lines[-1][:300]}. Use onnx2tf 2.6.9, or write .onnx alone.")
    return result.read_bytes()
