"""Runs C compilers, and keeps what they build in the user's cache folder."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import numpy as np
import platformdirs

from regrow_codegen.errors import RegrowError

ZIG = (sys.executable, "-m", "ziglang", "cc")
ZIG_TARGETS = {
    "cortex-m0": ("-target", "thumb-freestanding-eabi", "-mcpu=cortex_m0"),
    "cortex-m4": ("-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m4+vfp4d16sp"),
    "cortex-m55": ("-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m55+mve_fp+fp_armv8d16"),
    "rv32": ("-target", "riscv32-freestanding-none", "-mcpu=generic_rv32+m+c"),
}
CACHE_BYTES = 256 << 20
DAY_SECONDS = 86_400


def shipped(package: str, *paths: str) -> dict[str, str]:
    """Source files that come with Regrow, by their bare names."""
    return {Path(path).name: files(package).joinpath(path).read_text("utf-8") for path in paths}


def system_tool(name: str, packages: str, advice: str = "") -> str:
    if path := shutil.which(name):
        return path
    advice = advice or f"on Debian: apt install {packages}"
    raise RegrowError(f"This needs {name}, which is not on the PATH. Install it; {advice}.")


def build(command: Sequence[str], sources: Mapping[str, str], suffix: str) -> Path:
    """Runs the command among the sources, unless its result is cached. The sources' own names go in the command."""
    digest = hashlib.sha256(repr((version("ziglang"), command, sorted(sources.items()))).encode())
    cache = platformdirs.user_cache_path("regrow")
    result = cache / (digest.hexdigest()[:32] + suffix)
    try:
        if result.exists():
            result.touch()
            return result
        cache.mkdir(0o700, parents=True, exist_ok=True)
        _trim(cache)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            for name, text in sources.items():
                Path(folder, name).write_text(text, "utf-8")
            environment = os.environ | {"ZIG_LOCAL_CACHE_DIR": folder}
            run = subprocess.run(
                [*command, "-o", f"out{suffix}"],
                cwd=folder,
                env=environment,
                capture_output=True,
                text=True,
                errors="replace",
            )
            if run.returncode:
                raise RegrowError(f"The C compiler failed:\n{run.stderr[-2000:]}")
            Path(folder, f"out{suffix}").replace(result)
    except OSError as error:
        raise RegrowError(
            f"Cannot build in {cache}: {error.strerror}. Make it writable, or set XDG_CACHE_HOME."
        ) from error
    return result


def host_library(sources: Mapping[str, str], main: str) -> Path:
    """A shared library for this machine, from freestanding C."""
    # On Linux, linking no C library saves zig the seconds that it takes to build stubs of one.
    bare = ("-nostdlib", "-fno-stack-protector") if sys.platform == "linux" else ()
    # A named level rather than "native", because the cache may be shared with another machine.
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    level = "x86_64_v3" if "X86_V3" in simd.get("found", ()) else "baseline"
    flags = (
        "-O2",
        "-g0",
        f"-mcpu={level}",
        "-ffp-contract=off",
        "-DRG_NEVER_FUSED",
        "-shared",
        "-fPIC",
        "-ffreestanding",
        *bare,
    )
    return build((*ZIG, *flags, main), sources, ".dll" if sys.platform == "win32" else ".so")


def _trim(cache: Path) -> None:
    """Drops the builds that were used longest ago, and the folders of those that were killed."""
    total = 0
    try:
        for folder in cache.glob("tmp*"):
            if time.time() - folder.stat().st_mtime > DAY_SECONDS:
                shutil.rmtree(folder)
        for used, path in sorted(
            ((path.stat(), path) for path in cache.glob("*.*")), key=lambda pair: -pair[0].st_mtime
        ):
            total += used.st_size
            if total > CACHE_BYTES:
                path.unlink()
    except OSError:
        pass  # another process is trimming, or still has the library open
