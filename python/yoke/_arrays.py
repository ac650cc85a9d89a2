"""Reads what users pass as numbers, without rounding any."""

from __future__ import annotations

import numbers
import operator
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Number: TypeAlias = int | float | Fraction | Decimal | np.integer[Any] | np.floating[Any]
Numbers: TypeAlias = ArrayLike | Number | Sequence[Any]

_MOST_AXES = 64  # This is NumPy's limit.
_MOST_DECIMAL_EXPONENT = 100_000  # No encoding reaches this, and a far larger Fraction would take hours to make.


def is_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return hasattr(sparse, "issparse") and bool(sparse.issparse(value))  # type: ignore[union-attr]


class MaskedError(TypeError, ValueError):
    """A masked cell is no number, whether that is put down to its type or to its value."""


def refuse_masked(values: object, depth: int = 0) -> None:
    """Raises MaskedError for a masked cell at any depth, since NumPy drops the masks of arrays that it converts."""
    if hasattr(values, "__array__"):
        array = np.asanyarray(values)
        if type(array) is not np.ndarray and np.ma.is_masked(array):
            raise MaskedError("an array has masked cells, which are no numbers; pass its filled() values")
        values = array.ravel().tolist() if array.dtype == object and array.ndim else ()
    if depth == _MOST_AXES or not isinstance(values, Sequence) or isinstance(values, str | bytes | memoryview):
        return
    if not all(issubclass(kind, numbers.Number) for kind in set(map(type, values))):
        for each in values:
            refuse_masked(each, depth + 1)


def _from_pandas(values: Any) -> Array | None:
    """Converts an object of pandas, and returns None for anything else. Mixed dtypes become objects, since to find one
    dtype pandas would round large integers, and turn NA into NaN."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(
        values, (pandas.DataFrame, pandas.Series, pandas.Index, pandas.api.extensions.ExtensionArray)
    ):
        return None
    first, *others = (list(values.dtypes) if values.ndim == 2 else [values.dtype]) or [None]
    is_plain = isinstance(first, np.dtype) and all(first == other for other in others)
    return np.asarray(values if is_plain else values.astype(object))


def as_array(values: object) -> Array:
    """An array of bools, integers, floats or objects. Python's own numbers stay objects, since NumPy would choose
    their dtype by their values, and round a large integer that stands beside a float."""
    refuse_masked(values)
    if is_sparse(values):
        raise TypeError("a sparse matrix can only be an operand of @; elsewhere, pass its toarray()")
    if isinstance(values, str | bytes | bytearray):
        raise TypeError("expected numbers, not text")
    if (array := _from_pandas(values)) is None:
        has_dtype = isinstance(values, float) or hasattr(values, "__array__")
        array = np.asarray(values) if has_dtype else np.array(values, dtype=object)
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
    """Returns an integer argument, or raises ValueError if it is out of range. It then fits the extension's type."""
    number = operator.index(value)
    if not least <= number <= most:
        raise ValueError(f"{what} must be from {least} to {most}")
    return number


def flat(array: Array, dtype: DTypeLike) -> Array:
    """Returns the array as the extension reads it: one axis, dense, aligned, and in the machine's byte order."""
    result: Array = np.require(array, dtype, ["C", "A", "E"]).reshape(-1)
    return result


def _double(value: Any, what: str) -> float:
    if not is_integer(value) and not isinstance(value, numbers.Real | Decimal):
        raise TypeError(f"{what} must be real numbers, not {type(value).__name__}")
    if isinstance(value, float | np.floating) and not np.isfinite(value):
        return float(value)
    number = exact(value, f"a value of {what}")
    if not -sys.float_info.max <= number <= sys.float_info.max:
        raise ValueError(f"a value of {what} is too large for float64")
    if isinstance(number, int) and float(number) != number:
        raise ValueError(f"float64 would round an integer of {what}; convert it to float first if you mean that")
    return float(number)


def reals(values: ArrayLike, what: str) -> Array:
    """An array of bools, integers or floats."""
    refuse_masked(values)
    array = _from_pandas(values)
    if array is None:
        array = np.asarray(values)
        # In a list, a large float may be an integer that was rounded, and a NaN may be pandas' NA.
        if array.dtype == np.float64 and isinstance(values, Sequence) and not np.all(abs(array) < 2**53):
            array = as_array(values)
    if array.dtype == object and not is_sparse(values):
        doubles = [each if type(each) is float else _double(each, what) for each in array.flat]
        return np.array(doubles, np.float64).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        kind = "a sparse matrix; pass its toarray()" if is_sparse(values) else array.dtype
        raise TypeError(f"{what} must be real numbers, not {kind}")
    return array


def _pieces(array: Array) -> Iterable[Any]:
    """The values in memory's order, in pieces that stay in cache."""
    return np.nditer(array, ["buffered", "external_loop", "zerosize_ok"], buffersize=1 << 16)


def require_fit(array: Array, dtype: DTypeLike, what: str) -> None:
    """Raises ValueError if a type of float would change an integer, or a value's order of magnitude unless that is
    noise beside the largest. It may round floats."""
    real: np.dtype[Any] = np.dtype(dtype)
    with np.errstate(all="ignore"):
        if array.dtype.kind in "iu" and array.dtype.itemsize >= real.itemsize:
            past_largest = float(
                np.iinfo(array.dtype).max + 1
            )  # The largest integers round up to it, with no way back.
            for given in _pieces(array):
                rounded = given.astype(real)
                if not ((rounded.astype(given.dtype) == given) & (rounded < past_largest)).all():
                    raise ValueError(
                        f"{real} would round an integer of {what}; convert it to float first if you mean that"
                    )
        elif array.dtype.itemsize > real.itemsize:
            each = [np.max(abs(given), initial=0, where=np.isfinite(given)) for given in _pieces(array)]
            largest = np.max(each, initial=0)
            if np.isinf(largest.astype(real)) or 0 < largest < np.finfo(real).smallest_normal:
                raise ValueError(
                    f"the values of {what} are beyond the range of {real}; scale them, or use a wider dtype"
                )


def floats(array: Array, dtype: DTypeLike, what: str) -> Array:
    """As flat(), to a type of float. It raises as require_fit() does."""
    require_fit(array, dtype, what)
    with np.errstate(all="ignore"):
        return flat(array, dtype)
