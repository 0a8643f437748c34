"""Lays out what the leaves hold, in the order in which a layout's walk numbers them."""

import numpy as np

from ..cdata import Table, narrow


class LeafTables:
    """Collects the tables that are read at a leaf. Leaves with equal values are one outcome."""

    def __init__(self, prefix: str, values: np.ndarray, positions: np.ndarray) -> None:
        rows = np.ascontiguousarray(values + 0.0)
        whole_rows = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        _, self.example, self.outcome = np.unique(whole_rows, return_index=True, return_inverse=True)
        self.values = rows[self.example]  # one row per outcome
        self.tables: list[Table] = []
        self._prefix = prefix
        self._at_position = narrow(self.outcome[positions])
        self._numbered = False

    def add(self, name: str, per_outcome: np.ndarray, comment: str) -> str:
        """Adds a table, and returns the C expression that indexes it for the position `leaf`.

        The table has an entry per position or per outcome, whichever takes less flash.
        """
        direct = per_outcome[self._at_position]
        if direct.nbytes <= per_outcome.nbytes + (0 if self._numbered else self._at_position.nbytes):
            self.tables.append(Table(name, direct, f"per leaf: {comment}"))
            return "leaf"
        if not self._numbered:
            self.tables.append(Table("outcome", self._at_position, "per leaf: its outcome"))
            self._numbered = True
        self.tables.append(Table(name, per_outcome, f"per outcome: {comment}"))
        return f"(size_t)rg_get(RG_CONSTANT({self._prefix}_outcome), leaf)"
