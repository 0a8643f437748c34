"""Every example in the docs runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.tree import DecisionTreeClassifier

import regrow
from support import ROOT, STRICT, classes_data, run, tool

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language, pages=PAGES):
    found = ((page, re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)) for page in pages)
    return pytest.mark.parametrize(
        "code", [pytest.param(code, id=page.name) for page, codes in found for code in codes]
    )


@examples("python")
def test_python_examples_run(code, tmp_path):
    run(sys.executable, "-c", code, cwd=tmp_path)


@examples("sh", PAGES[1:])  # the README's commands install Regrow, and .ci/run does as they do
def test_shell_examples_run(code, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [tool("bash"), "-ec", code], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, done.stderr


@examples("c")
def test_c_examples_compile(code, tmp_path):
    X, y = classes_data()
    regrow.convert(DecisionTreeClassifier(max_depth=2).fit(X, y), learning=regrow.Learning(strategy="replace")).emit(
        tmp_path, "gesture"
    )
    (tmp_path / "example.c").write_text(code)
    run(tool("gcc"), "-std=c99", *STRICT, "-c", "example.c", cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
