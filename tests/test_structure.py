"""The rules for what may import what, and for what a wheel holds."""

import ast
import sys
import tomllib

import pytest

from support import ROOT, run

EXTRAS = ("upscaling", "segmentation", "governor", "inference", "pictures")
HEAVY = ("numpy", "sklearn", "pandas", "scipy", "jinja2", "numba", "cv2", "torch", "onnx")


def imports(top):
    """Per module under that folder, the full names of what it imports."""
    found = {}
    for path in (ROOT / top).rglob("*.py"):
        parts, names = path.relative_to(ROOT / top).with_suffix("").parts, set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                base = [*parts[: -node.level or 0], *filter(None, [node.module])]
                names |= {".".join([*base, alias.name]) for alias in node.names}
        found[".".join(parts)] = names
    return found


def test_the_code_generator_imports_no_host_code_and_runs_no_program():
    imported = {name.partition(".")[0] for names in imports("codegen").values() for name in names}
    assert imported - sys.stdlib_module_names == {"jinja2", "numpy", "regrow_codegen"}
    assert not imported & {"subprocess", "os", "socket"}


@pytest.mark.parametrize(("parts", "users"), [(EXTRAS, (*EXTRAS, "cli", "__init__")), (("cli",), ("cli", "__main__"))])
def test_the_core_imports_neither_the_host_modules_nor_the_command_line(parts, users):
    prefixes = tuple(f"regrow.{part}." for part in parts)
    importers = {
        module for module, names in imports("host").items() if any(f"{name}.".startswith(prefixes) for name in names)
    }
    assert importers
    assert {module for module in importers if module.split(".")[1] not in users} == set()


def test_the_command_line_starts_without_a_heavy_library():
    assert run(sys.executable, "-c", f"import regrow.cli, sys; print(*set(sys.modules) & set({HEAVY}))") == "\n"


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {
        name.removesuffix(".__init__")
        for top in ("host", "codegen")
        for name in imports(top)
        if name.endswith("__init__")
    }
    assert found <= set(listed)
