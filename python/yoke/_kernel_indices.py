"""Bounds a kernel's indices, as far as they follow from the item, its loops, and the call's integers."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ._kernel_tokens import ASSIGNMENTS, MOST_NESTING, Tokens

_LONG_TYPES = {"long", "size_t", "ptrdiff_t", "int64_t", "uint64_t", "yoke_i64", "yoke_u64"}
_INTEGER_WORDS = _LONG_TYPES | {"const", "signed", "unsigned", "int", "int32_t", "uint32_t", "yoke_i32", "yoke_u32"}
_LITERAL = re.compile(r"(0[xX][0-9a-fA-F]{1,16}|[1-9]\d{0,19}|0)[uUlL]*")


class Span(NamedTuple):
    """The values from stride * i + least to stride * i + most. There are none if `most` is below `least`."""

    stride: int
    least: int
    most: int

    @property
    def is_constant(self) -> bool:
        return self.stride == 0 and self.least == self.most


class Index:
    """An integer expression: an operation on other expressions, or a leaf whose `value` is a number or a name."""

    def __init__(self, operation: str, *operands: Index, value: int | str = 0) -> None:
        self.operation, self.operands, self.value = operation, operands, value
        self.depth: int = 1 + max((operand.depth for operand in operands), default=0)
        inner = [counter for operand in operands for counter in operand.counters]
        self.counters: frozenset[Index] = frozenset([*inner, self] if operation == "loop" else inner)
        # The expression takes the values at its span's ends, unless it chooses among operands, or its counters
        # depend on each other.
        self.is_loose: bool = (
            operation in ("min", "max", "either")
            or any(operand.is_loose for operand in operands)
            or (bool(inner) if operation == "loop" else len(inner) > len(self.counters))
        )
        self.scalars: frozenset[str] = frozenset([value] if isinstance(value, str) else []).union(
            *(operand.scalars for operand in operands)
        )


ITEM = Index("item")
UNKNOWN = Index("unknown")


def combined(operation: str, *operands: Index) -> Index:
    if any(operand is UNKNOWN or operand.depth > MOST_NESTING for operand in operands):
        return UNKNOWN
    return Index(operation, *operands)


def number(value: int) -> Index:
    return Index("number", value=value)


def converted(index: Index, type_words: list[str]) -> Index:
    """Returns the expression's value in that type, which is unknown unless it is an integer of 32 bits or more."""
    if not type_words or not _INTEGER_WORDS.issuperset(type_words):
        return UNKNOWN
    return combined("narrow", index) if _LONG_TYPES.isdisjoint(type_words) else index


def parse_index(tokens: Tokens, begin: int, end: int, lookup: Callable[[str], Index], depth: int = 0) -> Index:
    """Returns the expression in that range of tokens, or UNKNOWN for all but sums, products, min, max and ?:."""
    words = tokens.words

    def part(first: int, last: int) -> Index:
        return parse_index(tokens, first, last, lookup, depth + 1)

    if begin >= end or depth > MOST_NESTING:
        return UNKNOWN
    if end == begin + 1:
        literal = _LITERAL.fullmatch(words[begin])
        return number(int(literal[1], 0)) if literal else lookup(words[begin])

    outside, at = [], begin  # the tokens outside brackets
    while at < end:
        outside.append(at)
        at = tokens.partner.get(at, at) + 1
    if any(words[at] == "," or words[at] in ASSIGNMENTS for at in outside):
        return UNKNOWN
    if (question := tokens.find("?", begin, end)) < end:
        colon = tokens.find(":", question, end)
        return combined("either", part(question + 1, colon), part(colon + 1, end))
    # The last operator of the lowest rank is applied last. Any operator that is not named here ends in UNKNOWN.
    for operators in ("+", "-"), ("*", "/", "%"):
        for at in reversed(outside[1:]):
            if words[at] in operators and (words[at - 1] == ")" or words[at - 1].replace("_", "a").isalnum()):
                return combined(words[at], part(begin, at), part(at + 1, end))
    if words[begin] == "-":
        return combined("-", number(0), part(begin + 1, end))
    if words[begin] == "(":
        close = tokens.partner[begin]
        return part(begin + 1, close) if close == end - 1 else converted(part(close + 1, end), words[begin + 1 : close])
    if words[begin] in ("min", "max") and words[begin + 1] == "(" and tokens.partner[begin + 1] == end - 1:
        operands = [part(*each) for each in tokens.split(",", begin + 2, end - 1)]
        return combined(words[begin], *operands) if len(operands) == 2 else UNKNOWN
    return UNKNOWN


class Bounds:
    """Evaluates expressions for one call."""

    def __init__(self, scalars: Mapping[str, int], *, fits_32_bits: bool, items: int | None = None) -> None:
        """`fits_32_bits` says that no array is so long that an `int` could not index it."""
        self._scalars, self._fits_32_bits, self._items = scalars, fits_32_bits, items
        self._known: dict[Index, Span | None] = {}

    def of(self, index: Index) -> Span | None:
        """Returns a span that holds all of the expression's values, or None if none is known."""
        if index not in self._known:
            spans = [span for span in map(self.of, index.operands) if span is not None]
            span = self._evaluate(index, spans) if len(spans) == len(index.operands) else None
            self._known[index] = span if span and max(map(abs, span)) < 2**63 else None
        return self._known[index]

    def _evaluate(self, index: Index, spans: list[Span]) -> Span | None:
        match index.operation, spans:
            case "item", _:
                return Span(1, 0, 0)
            case "number" | "scalar", _:
                value = self._scalars[index.value] if isinstance(index.value, str) else index.value
                return Span(0, value, value)
            case "narrow", [a]:
                return a if self._fits_32_bits and max(-a.least, a.most) < 2**31 else None
            case "+", [a, b]:
                return Span(a.stride + b.stride, a.least + b.least, a.most + b.most)
            case "-", [a, b]:
                return Span(a.stride - b.stride, a.least - b.most, a.most - b.least)
            case "*", [a, b] if a.is_constant or b.is_constant:
                factor, other = (a.least, b) if a.is_constant else (b.least, a)
                ends = factor * other.least, factor * other.most
                return Span(factor * other.stride, min(ends), max(ends))
            case "/" | "%", [a, b] if a.is_constant and b.is_constant and a.least >= 0 and b.least > 0:
                value = a.least // b.least if index.operation == "/" else a.least % b.least
                return Span(0, value, value)
            case "loop", [first, end, step] if first.stride == end.stride and step.is_constant and step.least > 0:
                unreached = (end.most - 1 - first.least) % step.least if first.least == first.most else 0
                return Span(first.stride, first.least, end.most - 1 - unreached)
            case "min" | "max" | "either", [a, b] if a.stride == b.stride:
                return Span(a.stride, min(a.least, b.least), max(a.most, b.most))
            case "min" | "max", [a, b] if a.is_constant or b.is_constant:
                return self._clamped(index.operation, *((b, a.least) if a.is_constant else (a, b.least)))
        return None

    # Clamping to an end of the array moves an index towards the item, and no further than to the item itself.
    def _clamped(self, operation: str, span: Span, limit: int) -> Span | None:
        if span.stride <= 0:
            return None
        if operation == "max":
            return span._replace(most=max(span.most, 0)) if limit <= 0 else None
        is_past_items = self._items is not None and limit >= span.stride * (self._items - 1)
        return span._replace(least=min(span.least, 0)) if is_past_items else None
