"""The plan of the shared buffer, and the text of long kernels."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from regrow_codegen.buffer import WORD, Need, place
from regrow_codegen.ctext import assembly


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


def test_tensors_that_may_be_overwritten_share_their_place():
    needs = [Need(4000, layer, layer + 1, {layer - 1: 40} if layer else {}) for layer in range(5)]
    offsets, words = place(needs)
    assert words * WORD == 4000 + 4 * 40
    assert all(WORD * (before - after) >= 40 for before, after in itertools.pairwise(offsets))


def test_long_assembly_is_never_cut_inside_an_it_block():
    statements = assembly(["nop", *["it lt", "movlt r0, #0"] * 150]).split("__asm__")[1:]
    assert len(statements) > 2
    assert all(statement.count("it lt") == statement.count("movlt") for statement in statements)
