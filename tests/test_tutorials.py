"""Each tutorial runs from top to bottom in one folder, and prints what it says that it does."""

import contextlib
import re
import shlex
import sys

import pytest

from support import ROOT, run, tool
from wires import command


@pytest.mark.parametrize("page", sorted((ROOT / "docs").glob("tutorial-*.md")), ids=lambda page: page.stem)
def test_the_tutorial_runs(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for name, text in re.findall(r'```\w+(?: title="(.+?)")?\n(.*?)```', page.read_text("utf-8"), re.DOTALL):
        if name:
            (tmp_path / name).write_text(text)
            continue
        for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
            if line.startswith("regrow "):
                with contextlib.chdir(tmp_path):
                    printed = command(*shlex.split(line)[1:])
            else:
                printed = run(tool("bash"), "-ec", re.sub("^python", shlex.quote(sys.executable), line), cwd=tmp_path)
            assert [part for part in shown.splitlines() if part not in printed] == [], printed
