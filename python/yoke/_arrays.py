"""Reads what users pass as numbers, without rounding any."""

from __future__ import annotations

import numbers
import operator
import sys
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Number: TypeAlias = int | float | Fraction | Decimal | np.integer[Any] | np.floating[Any]
Numbers: TypeAlias = ArrayLike | Number | Sequence[Any]

_MOST_DECIMAL_EXPONENT = 100_000  # past any encoding, and a Fraction of far more would take hours to make


def is_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return hasattr(sparse, "issparse") and bool(sparse.issparse(value))  # type: ignore[union-attr]


def _refuse_masked(values: object) -> None:
    if isinstance(values, np.ndarray):
        if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):
            raise TypeError("a masked array would lose its mask; pass its filled() or compressed() values")
    elif isinstance(values, list | tuple) and values and isinstance(values[0], list | tuple | np.ndarray):
        for row in values:
            _refuse_masked(row)


def as_array(values: object) -> Array:
    """An array of bools, integers, floats or objects. Python's own numbers stay objects, since NumPy would choose
    their dtype by their values, and round a large integer that stands beside a float."""
    _refuse_masked(values)
    if is_sparse(values):
        raise TypeError("a sparse matrix can only be an operand of @; elsewhere, pass its toarray()")
    if isinstance(values, str | bytes | bytearray):
        raise TypeError("expected numbers, not text")
    if isinstance(values, float) or hasattr(values, "__array__"):
        array = np.asarray(values)
    else:
        array = np.array(values, dtype=object)
    if array.dtype.kind not in "biufO":
        what = {"c": "complex numbers", "U": "text", "S": "text", "T": "text"}.get(array.dtype.kind, str(array.dtype))
        raise TypeError(f"expected real numbers, not {what}")
    return array


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.bool_ | numbers.Integral) and not isinstance(value, np.timedelta64)


def exact(value: Any, what: str) -> int | Fraction:
    """An int for an integer type, and a Fraction for any other real one. No message holds the value."""
    if is_integer(value):
        return int(value)
    if isinstance(value, np.ndarray) and value.ndim == 0 and value.dtype.kind in "biuf":
        return exact(as_array(value)[()], what)
    if isinstance(value, list | tuple | np.ndarray):
        raise ValueError(f"{what} is a sequence, where a number must be; all rows must have one length")
    if not hasattr(value, "as_integer_ratio"):
        hint = "; convert it with from_phe() or from_fate()" if hasattr(value, "exponent") else ""
        raise TypeError(f"{what} is a {type(value).__name__}, not a real number{hint}")
    if isinstance(value, Decimal) and abs(value.adjusted()) > _MOST_DECIMAL_EXPONENT:
        raise ValueError(f"{what} has an exponent beyond {_MOST_DECIMAL_EXPONENT}")
    try:
        numerator, denominator = value.as_integer_ratio()
    except (ValueError, OverflowError):
        raise ValueError(f"{what} is NaN or infinite") from None
    return Fraction(int(numerator), int(denominator))


def integers_of(array: Array, what: str) -> list[int]:
    values: list[Any] = array.ravel().tolist()
    if set(map(type, values)) <= {int}:
        return values
    for value in values:
        if not is_integer(value):
            raise TypeError(f"{what} must be integers, not {type(value).__name__}")
    return list(map(int, values))


def objects(values: Sequence[object], shape: Sequence[int]) -> Array:
    return np.fromiter(values, dtype=object, count=len(values)).reshape(shape)


def bounded(value: Any, what: str, least: int, most: int) -> int:
    """An integer argument, which then fits the extension's type."""
    number = operator.index(value)
    if not least <= number <= most:
        raise ValueError(f"{what} must be from {least} to {most}")
    return number


def flat(array: Array, dtype: DTypeLike) -> Array:
    """As the extension reads it: one axis, dense, aligned, and in the machine's byte order."""
    result: Array = np.require(array, dtype, ["C", "A", "E"]).reshape(-1)
    return result


def reals(values: ArrayLike, what: str) -> Array:
    if np.ma.is_masked(values):
        raise ValueError(f"{what} must have no masked cells; fill them first")
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{what} must be real numbers, not {array.dtype}")
    return array
