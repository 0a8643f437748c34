"""The CUDA back end, without a GPU: run in Numba's simulator, and compiled for an H100."""

import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest

from regrow import Upscaler

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("numba_cuda"), reason="needs numba-cuda")

# Numba chooses the simulator when it is imported, so these run in processes of their own.
SIMULATE = """
import numpy as np
from regrow import Upscaler
from regrow.upscaling import gpu, gpu_kernels

gpu_kernels.BLOCKS, gpu._TRIALS, gpu._WORTH_TUNING, gpu.CudaStages.tile = ((8, 6), (6, 8)), 0, 0, (16, 12)
fast, best, given = Upscaler(device="cuda"), Upscaler("best", device="cuda"), np.load("given.npz")
np.savez("found.npz", **{name: (best if name == "best" else fast).upscale(given[name]) for name in given})
assert fast._stages.block in gpu_kernels.BLOCKS
"""
COMPILE = """
from types import SimpleNamespace
from cuda.core import Linker, LinkerOptions, ObjectCode
from numba import cuda, types as t
from numba.cuda import dispatcher
from regrow.upscaling import gpu_kernels

dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
plane, patches, n = t.int16[:, ::1], t.int16[:, :, ::1], t.int64
signatures = [("lanczos", plane, plane), ("synthesise", plane, n, patches, n, plane)]
signatures += [("store_luma", plane, n, t.uint8[:, :, ::1])]
signatures += [("patches", plane, t.int32[::1], t.uint16[::1], t.int32[:, ::1], n, patches)]
for samples, channels in ((t.uint8[:, :, ::1], 3), (t.uint16[:, :, ::1], 1)):
    signatures += [("luma", samples, t.UniTuple(t.uint16, channels), n, plane)]
    signatures += [("store_channels", samples, plane, plane, n, n, n, samples)]
for name, *arguments in signatures:
    kernel = getattr(gpu_kernels, name).py_func
    ptx, _ = cuda.compile_ptx(kernel, t.void(*arguments), cc=(9, 0), abi="numba", device=False)
    assert Linker(ObjectCode.from_ptx(ptx.encode()), options=LinkerOptions(arch="sm_90")).link("cubin").code
    open(f"{name}.ptx", "w").write(ptx)
"""


def python(code, folder, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    return done.returncode, done.stderr[-3000:]


def test_the_simulator_gives_the_cpus_result_exactly(photo, tmp_path):
    part = photo[100:107, 90:103]
    given = {
        "colour": part,
        "grey": part[:3, :5, 0],
        "dot": part[:1, :1, 1] * np.uint16(257),
        "best": part[:2, :3] * np.uint16(257),
    }
    np.savez(tmp_path / "given.npz", **given)
    assert python(SIMULATE, tmp_path, NUMBA_ENABLE_CUDASIM="1") == (0, "")
    for name, found in np.load(tmp_path / "found.npz").items():
        np.testing.assert_array_equal(
            found, Upscaler("best" if name == "best" else "fast").upscale(given[name]), strict=True
        )


def test_the_kernels_compile_to_use_shared_memory_and_the_read_only_cache(tmp_path):
    pytest.importorskip("nvidia.cu13", reason="needs numba-cuda[cu13]")
    assert python(COMPILE, tmp_path) == (0, "")
    fused = (tmp_path / "patches.ptx").read_text()
    assert ("ld.shared" in fused, "ld.global.nc" in fused, ".local" in fused) == (True, True, False)


def test_without_a_gpu_it_is_refused(tmp_path):
    _, said = python("import regrow; regrow.Upscaler(device='cuda')", tmp_path, CUDA_VISIBLE_DEVICES="")
    assert "RegrowError: No CUDA device" in said
