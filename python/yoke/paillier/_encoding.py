"""Between numbers and mantissas. A value is an integer mantissa times 16 ** exponent."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._arrays import Number, Numbers, as_array, bounded, exact, flat, integers_of, is_sparse, objects
from ._libraries import FATE, PHE, Library

if TYPE_CHECKING:
    from ._keys import PublicKey


def checked_exponent(exponent: int) -> int:
    return bounded(exponent, "an exponent", -(1 << 16), 1 << 16)


def ratio(bound: Number | None) -> tuple[int, int] | None:
    return None if bound is None else exact(bound, "the bound").as_integer_ratio()


def power(exponent: int) -> int | Fraction:
    return 1 << 4 * exponent if exponent >= 0 else Fraction(1, 1 << -4 * exponent)


def bound_of(encoding: _core.Encoding) -> int | Fraction | None:
    if encoding.is_raw:
        return None
    bound = encoding.limit * power(encoding.exponent)
    return bound.numerator if bound.denominator == 1 else bound


def to_plain(
    values: object,
    *,
    multiplier: bool = False,
    exponent: int | None = None,
    bound: Number | None = None,
    default_exponent: int | None = None,
) -> _core.Plain:
    """The defaults follow the dtype, and for objects their types. They never follow a value, so values that are all
    too small for a default exponent are refused."""
    is_declared = exponent is not None
    array = as_array(values)
    if array.dtype == object and all(type(value) is float for value in array.flat):
        array = array.astype(np.float64)
    kind, size = array.dtype.kind, array.dtype.itemsize
    if multiplier and bound is None and kind in "biu":
        bound = 1 if kind == "b" else max(-np.iinfo(array.dtype).min, np.iinfo(array.dtype).max)

    def declare(integers: bool) -> _core.Encoding:
        chosen = default_exponent if exponent is None else checked_exponent(exponent)
        return _core.Encoding.declare(integers, multiplier, chosen, ratio(bound))

    if kind == "f" and size <= 8:
        return _core.Plain.from_float64(flat(array, np.float64), array.shape, declare(False), is_declared)
    if kind == "u":
        return _core.Plain.from_uint64(flat(array, np.uint64), array.shape, declare(True), is_declared)
    if kind in "bi":
        return _core.Plain.from_int64(flat(array, np.int64), array.shape, declare(True), is_declared)

    numbers = [exact(value, f"element {i}") for i, value in enumerate(array.flat)]
    encoding = declare(kind == "O" and all(isinstance(number, int) for number in numbers))
    scale = power(-encoding.exponent)
    scaled = [number * scale for number in numbers]
    mantissas = [round(each) for each in scaled]
    return _core.Plain.from_mantissas(mantissas, array.shape, encoding, is_declared, mantissas != scaled)


def to_raw_plain(values: object, key: _core.PaillierKey) -> _core.Plain:
    array = as_array(values)
    return _core.Plain.from_mantissas(integers_of(array, "raw values"), array.shape, key.raw_encoding())


def to_values(plain: _core.Plain, dtype: DTypeLike | None) -> Any:
    """An array, or a scalar if it has no axes."""
    wanted = None if dtype is None else np.dtype(dtype)
    if wanted is not None and wanted.kind not in "iuO" and wanted != np.float64:
        raise TypeError(f"dtype must be float64, an integer type or object, not {wanted}")
    encoding, shape = plain.encoding, plain.shape
    if wanted.kind == "f" if wanted is not None else encoding.exponent < 0:
        reals = np.empty(shape, np.float64)
        plain.write_reals(reals.reshape(-1))
        return reals[()]

    values = [mantissa * power(own) for mantissa, own in zip(plain.mantissas(), plain.exponents(), strict=True)]
    if wanted.kind == "O" if wanted is not None else encoding.is_raw:
        return objects(values, shape)[()]
    integer_type: np.dtype[Any] = np.dtype(np.int64) if wanted is None else wanted
    least, most = np.iinfo(integer_type).min, np.iinfo(integer_type).max
    for i, value in enumerate(values):
        if value.denominator != 1 or not least <= value <= most:
            if wanted is None:
                return objects(values, shape)[()]
            raise ValueError(f"element {i} does not fit {wanted}; dtype=object gives it exactly")
    return np.array([value.numerator for value in values], integer_type).reshape(shape)[()]


class Encoded:
    """Cleartext with a declared exponent and bound, from encode() or multiplier(). It can be encrypted, or stand on
    either side of an operator beside a Tensor."""

    __slots__ = ("_plain", "_shape", "_sparse")

    def __init__(self, plain: _core.Plain, sparse: _core.SparsePlain | None = None, shape: tuple[int, ...] = ()):
        self._plain = plain
        self._sparse = sparse
        self._shape = tuple(plain.shape) if sparse is None else shape

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def exponent(self) -> int:
        return self._plain.encoding.exponent

    @property
    def bound(self) -> int | Fraction | None:
        return bound_of(self._plain.encoding)

    def __repr__(self) -> str:
        return f"<yoke.paillier.Encoded, shape {self.shape}, exponent {self.exponent}>"

    def _dense(self) -> _core.Plain:
        if self._sparse is not None:
            raise TypeError("a sparse matrix can only be an operand of @")
        return self._plain

    def decode(self, dtype: DTypeLike | None = None) -> Any:
        """The values after rounding, as PrivateKey.decrypt() would give them."""
        return to_values(self._dense(), dtype)

    def to_phe(self, key: PublicKey) -> Any:
        """An array of phe.EncodedNumber."""
        return self._export(PHE, key)

    def to_fate(self, key: PublicKey) -> Any:
        """An array of FATE 1.x's FixedPointNumber."""
        return self._export(FATE, key)

    def _export(self, library: Library, key: PublicKey) -> Any:
        plain, n, theirs = self._dense(), key.n, library.public_key(key.n)
        mantissas = plain.mantissas()
        if not plain.encoding.is_raw and any(abs(mantissa) > n // 3 - 1 for mantissa in mantissas):
            raise ValueError(f"a mantissa is too large for a key of {key.bits} bits")
        pairs = zip(mantissas, plain.exponents(), strict=True)
        return objects([library.encoded(theirs, mantissa % n, own) for mantissa, own in pairs], self.shape)[()]


def encode(values: Numbers, *, exponent: int | None = None, bound: Number | None = None) -> Encoded:
    """Values to encrypt or add, rounded to multiples of 16 ** exponent, with no magnitude above `bound`.

    The exponent is by default 0 for integer types and -32 for real ones, and the bound 2 ** 80. At the default
    exponent, it raises ValueError if values are rounded and even the largest would keep fewer than 24 bits.
    """
    return Encoded(to_plain(values, exponent=exponent, bound=bound))


def multiplier(values: Any, *, exponent: int | None = None, bound: Number | None = None) -> Encoded:
    """An operand of * or @, which may be a SciPy sparse matrix. Time grows with the bits of bound / 16 ** exponent.

    Real types have by default exponent -16 and bound 2 ** 32. Integer types have exponent 0, and the bound of their
    dtype, or 2 ** 64 for Python's int. Values that are all too small are refused, as in encode().
    """
    if not is_sparse(values):
        return Encoded(to_plain(values, multiplier=True, exponent=exponent, bound=bound))
    if len(values.shape) != 2:
        raise ValueError(f"a sparse operand must have two axes, not shape {values.shape}")
    matrix = values.tocsr(copy=True)
    matrix.sum_duplicates()
    plain = to_plain(matrix.data, multiplier=True, exponent=exponent, bound=bound)
    rows, columns = map(int, matrix.shape)
    starts, column_of = flat(matrix.indptr, np.int64), flat(matrix.indices, np.int64)
    return Encoded(plain, _core.SparsePlain.from_csr(rows, columns, starts, column_of, plain), (rows, columns))
