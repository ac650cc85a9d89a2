"""A tensor as an array of objects, for NumPy's and pandas' dot methods, which never defer to their other operand.

They multiply and add the objects one at a time. Each only notes its terms, so that gather() can take one matrix
product, which is far faster and rounds the matrix as a whole.
"""

from __future__ import annotations

import math
import numbers
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._arrays import Array, objects
from ._tensor import Cleartext, Tensor, _blank_tensor, matmul, stack

# The earlier terms, then a flat place and its multiplier. Adding one copies nothing.
_Terms: TypeAlias = tuple["_Terms | None", int, Any]


class _Deferred(Tensor):
    """A tensor with no axes that stems from `_source`, and is computed when it is first needed."""

    __slots__ = ("_source",)

    def __init__(self, source: Tensor) -> None:
        self._key, self._shape, self._state, self._source = source._key, (), "", source

    def _compute(self) -> Tensor:
        raise NotImplementedError

    def _take(self, places: Array) -> Tensor:
        source = self._source
        if source.packed_axes:
            return source._rearranged(lambda every: every.ravel()[places])
        return source._like(source._call().take(source._native, places.ravel(), places.shape))

    @property
    def _native(self) -> _core.Tensor:
        if not isinstance(self._state, _core.Tensor):
            self._state = self._compute()._native
        return self._state

    def __repr__(self) -> str:
        return f"<yoke.paillier.Tensor, shape (), key {self._key._native.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank_tensor, (), self.__getstate__()


class _Element(_Deferred):
    __slots__ = ("_place",)

    def __init__(self, source: Tensor, place: int) -> None:
        super().__init__(source)
        self._place = place

    def _compute(self) -> Tensor:
        return self._take(np.array(self._place, np.uint32))

    def __mul__(self, other: Cleartext) -> Tensor:
        if isinstance(other, numbers.Real):
            return _Products(self._source, (None, self._place, other))
        return super().__mul__(other)


class _Products(_Deferred):
    """A sum of elements, each times cleartext."""

    __slots__ = ("_terms",)

    def __init__(self, source: Tensor, terms: _Terms) -> None:
        super().__init__(source)
        self._terms = terms

    def _listed(self) -> tuple[list[int], list[Any]]:
        places, factors = [], []
        terms: _Terms | None = self._terms
        while terms is not None:
            terms, place, factor = terms
            places.append(place)
            factors.append(factor)
        return places[::-1], factors[::-1]

    def _compute(self) -> Tensor:
        places, factors = self._listed()
        return matmul(factors, self._take(np.array(places, np.uint32)))

    def __add__(self, other: Tensor | Cleartext) -> Tensor:
        if isinstance(other, _Products) and other._source is self._source and other._terms[0] is None:
            return _Products(self._source, (self._terms, *other._terms[1:]))
        return super().__add__(other)


def elements_of(tensor: Tensor) -> Array:
    return objects([_Element(tensor, place) for place in range(tensor.size)], tensor.shape)


def _left_factor(items: list[_Products], source: Tensor) -> list[list[Any]] | None:
    """The matrix whose product with `source` has these elements, if there is one."""
    columns = math.prod(source.shape[1:])
    if source.ndim > 2 or len(items) % columns:
        return None
    rows: list[list[Any]] = []
    for i, item in enumerate(items):
        places, factors = item._listed()
        if i % columns == 0:
            rows.append(factors)
        if places != list(range(i % columns, source.size, columns)) or factors != rows[-1]:
            return None
    return rows


def gather(array: Array) -> Tensor:
    """One tensor from an array of tensors with no axes, which is not empty."""
    items = array.ravel().tolist()
    first = items[0]
    if isinstance(first, _Deferred) and all(type(i) is type(first) and i._source is first._source for i in items):
        if isinstance(first, _Element):
            return first._take(np.array([item._place for item in items], np.uint32).reshape(array.shape))
        if (rows := _left_factor(items, first._source)) is not None:
            return matmul(rows, first._source).reshape(array.shape)
    stacked = stack(items)
    return stacked.reshape(array.shape + stacked.shape[1:])
