"""The wrappers that say how a kernel uses an array, where its body does not show that."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core


class SparseRows:
    """Which columns each row of a sparse matrix names. It keeps a summary, so make a new one if they change.

    Give `indptr` and `indices` in compressed sparse row form, or a SciPy CSR matrix alone. Raises ValueError if
    `indptr` is out of order or passes the entries, or if an index is negative.
    """

    def __init__(self, indptr: Any, indices: ArrayLike | None = None) -> None:
        if indices is None:
            if getattr(indptr, "format", None) != "csr":
                raise TypeError("SparseRows takes indptr and indices, or a SciPy matrix in CSR form; see its .tocsr()")
            indptr, indices = indptr.indptr, indptr.indices
        self._summary = _core.SparseRows(_indices(indptr, "indptr"), _indices(indices, "indices"))

    def __len__(self) -> int:
        return self._summary.rows()


def _indices(values: ArrayLike, what: str) -> NDArray[np.int64]:
    given = np.asarray(values)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise TypeError(f"{what} must be integers on one axis, not {given.dtype} of shape {given.shape}")
    return np.ascontiguousarray(given, np.int64)


class Use(NamedTuple):
    """An array with the way in which a kernel uses it."""

    array: Any
    kind: str
    reach: int = 0
    rows: SparseRows | None = None


def rows(array: Any) -> Use:
    """Item i uses only array[i], a row. The caller answers for each index that yoke cannot bound."""
    return Use(array, "rows")


def whole(array: Any) -> Use:
    """Every item may read any element, and the array's length is not checked."""
    return Use(array, "whole")


def around(array: Any, reach: int) -> Use:
    """Each item reads its own part and those of `reach` items on either side, and only those move to a device.

    If the body's indices cannot be bounded, the whole array moves. Raises ValueError unless 0 <= reach < 2**63.
    """
    if not 0 <= operator.index(reach) < 2**63:
        raise ValueError(f"the reach must be from 0 to 2**63 - 1, not {reach}")
    return Use(array, "around", operator.index(reach))


def _sparse(array: Any, kind: str, rows: SparseRows) -> Use:
    if not isinstance(rows, SparseRows):
        raise TypeError(f"yoke.{kind} takes a yoke.SparseRows, not {type(rows).__name__}")
    return Use(array, kind, rows=rows)


def columns(array: Any, rows: SparseRows) -> Use:
    """Item i reads array[c] only for the columns c that row i names, and only those move to a device."""
    return _sparse(array, "columns", rows)


def entries(array: Any, rows: SparseRows) -> Use:
    """Item i reads array[k] only for k from indptr[i] up to indptr[i + 1], and only those move to a device."""
    return _sparse(array, "entries", rows)


def sum(array: Any) -> Use:
    """Items add to the array's elements with += or -=. The result has the same bits under every split."""
    return Use(array, "sum")


def minimum(array: Any) -> Use:
    """Each element becomes the least of what it held and what any item gives it, as by `m[0] = min(m[0], x[i])`."""
    return Use(array, "minimum")


def maximum(array: Any) -> Use:
    """Each element becomes the greatest of what it held and what any item gives it, as by `m[0] = max(m[0], x[i])`."""
    return Use(array, "maximum")
