"""The rules that keep the code generator pure, and its buffer plan sound."""

import ast
import itertools
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from regrow_codegen.buffer import WORD, Need, place
from support import ROOT


def test_the_code_generator_imports_no_host_code_and_runs_no_program():
    imported = set()
    for path in (ROOT / "codegen").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    assert imported - sys.stdlib_module_names == {"jinja2", "numpy"}
    assert not imported & {"subprocess", "os", "socket"}


@settings(derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 6), st.integers(0, 3)), min_size=1, max_size=12))
def test_tensors_that_live_together_never_overlap(specs):
    needs = [Need(size, first, first + span) for size, first, span in specs]
    offsets, words = place(needs)
    cells = [
        set(range(offset * WORD, offset * WORD + need.nbytes)) for offset, need in zip(offsets, needs, strict=True)
    ]
    assert max(set().union(*cells), default=-1) < words * WORD
    for (a, mine), (b, theirs) in itertools.combinations(zip(needs, cells, strict=True), 2):
        assert a.last < b.first or b.last < a.first or not mine & theirs


def test_a_chain_of_layers_reuses_two_tensors():
    assert place([Need(400, layer, layer + 1) for layer in range(9)])[1] * WORD == 800
