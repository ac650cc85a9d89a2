"""Decides how a call's arrays are split among its items, and refuses a call whose result could depend on the split."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ._kernel_body import Mention
from ._kernel_indices import Bounds, Span
from ._kernel_tokens import Tokens
from ._kernel_uses import SparseRows

FOLDS = "sum", "minimum", "maximum"
_FOR_READING = "whole", "around", "columns", "entries"


@dataclass(frozen=True)
class Pointer:
    name: str
    is_const: bool
    mentions: list[Mention]


class Given(NamedTuple):
    """All that a plan depends on of one array."""

    shape: tuple[int, ...]
    kind: str = ""  # the name of its wrapper
    reach: int = 0
    rows: SparseRows | None = None
    is_repeated: bool = False  # the call has this yoke.array twice, and so must cut it in one way


class Decision(NamedTuple):
    kind: str  # "split", "unused", or the name of a wrapper other than rows
    width: int = 1  # the elements of an item, a column or an entry


class _Array:
    """One array of a call, with the bounds of each index into it that can be reached."""

    def __init__(self, pointer: Pointer, given: Given, body: Tokens, bounds: Bounds) -> None:
        self.name, self.is_const, self.given, self._body = pointer.name, pointer.is_const, given, body
        self.size = math.prod(given.shape)
        self.row = math.prod(given.shape[1:])
        self._mentions = [
            mention
            for mention in pointer.mentions
            if not any(span and span.most < span.least for span in map(bounds.of, mention.loops))
        ]
        self.measure(bounds)
        self._strides_if_reached = {
            span.stride if span else 0 for span in (bounds.of(m.index) for m in pointer.mentions)
        }

    def measure(self, bounds: Bounds) -> None:
        self._spans = [(mention, bounds.of(mention.index)) for mention in self._mentions]

    def _error(self, mention: Mention, why: str) -> ValueError:
        return self._body.error(mention.at, f"`{mention.text}` {why}")

    def _stride(self) -> int:
        """Returns how far all its indices move from one item to the next, or 0 if they differ or are unknown."""
        strides = {span.stride if span else 0 for _, span in self._spans}
        return max(strides.pop(), 0) if len(strides) == 1 else 0

    def _is_by_item(self) -> bool:
        width = self._stride()
        return width > 0 and all(_is_within(span, width) for _, span in self._spans)

    def decide(self) -> Decision:
        kind, shape = self.given.kind, self.given.shape
        if kind in _FOR_READING and not self.is_const:
            raise ValueError(f"yoke.{kind} is for an array that is only read, so declare `{self.name}` const")
        if kind in FOLDS and self.is_const:
            raise ValueError(f"yoke.{kind} writes `{self.name}`, which is declared const")
        if kind == "rows":
            if not shape or self.row == 0:
                raise ValueError(f"`{self.name}` has the shape {shape}, so its rows cannot be items")
            return Decision("split", self.row)
        if kind:
            return Decision(kind, max(self.row, 1))
        if self._is_by_item() and (self.size % self._stride() == 0 or not self.is_const):
            return Decision("split", self._stride())
        if not self._spans:
            # Loops that make no turn leave the array alone, but it may still give the number of items.
            width, *others = self._strides_if_reached or {0}
            return Decision("split", width) if width > 0 and not others else Decision("unused")
        if self.is_const:
            return Decision("whole")
        if all(mention.only_adds and span and span.stride == 0 for mention, span in self._spans):
            return Decision("sum")
        raise self._race()

    def _race(self) -> ValueError:
        name = self.name
        width = next((span.stride for _, span in self._spans if span and span.stride > 0), 1)
        strays = [(mention, span) for mention, span in self._spans if not _is_within(span, width)]
        mention, span = next(((m, s) for m, s in strays if not (m.only_adds and s and s.stride == 0)), strays[0])
        if span is None and mention.only_adds:
            remedy = f"Pass yoke.sum({name}) if items only add to it, or yoke.rows({name}) if item i keeps to row i"
        elif span is None or mention.index.is_loose:
            remedy = f"Index it as {name}[i] or {name}[3*i + 1], or pass yoke.rows({name}) if item i keeps to row i"
        elif span.stride == 0:
            remedy = (
                f"For a sum, use it only in statements such as `{name}[0] += x[i];`. For a minimum or a maximum, "
                f"pass yoke.minimum({name}) or yoke.maximum({name})"
            )
        else:
            remedy = f"Write only {name}[i], and read other items' values from a second, const array"
        return self._error(
            mention,
            f"may be another item's element, and items run at once. {remedy}. If `{name}` is only read, declare it "
            "const",
        )

    def items(self, width: int) -> int:
        """Returns how many items of that width it holds."""
        shape = self.given.shape
        widths = {math.prod(shape[axis:]) for axis in range(len(shape) + 1)}
        if self.size % width != 0 or (len(shape) > 1 and width not in widths):
            raise ValueError(
                f"the body gives each item {width} elements of `{self.name}`, whose shape is {shape}; "
                f"it must be (items, {width}), or have one axis of {width} times the items"
            )
        return self.size // width

    def checked(self, decision: Decision, items: int) -> Decision:
        """Refuses an index that is known to leave what the decision gives an item."""
        kind = self.given.kind
        if kind == "around":
            decision = self._around()
        # A device must get every element that an index is known to name, whatever the wrapper promises.
        known = [span for _, span in self._spans if span]
        strays = kind == "rows" and self.is_const and not all(_is_within(span, decision.width) for span in known)
        needs_all = self.given.is_repeated or strays or (kind in ("columns", "entries") and bool(known))
        for mention, span in self._spans:
            if kind == "sum" and not mention.only_adds:
                raise self._error(mention, f"is part of a sum, so it can only be added to: `{self.name}[0] += x[i];`")
            if kind in ("minimum", "maximum") and mention.only_adds:
                raise self._error(mention, f"adds to a {kind}; write `{self.name}[0] = {kind[:3]}({self.name}[0], x);`")
            if kind in ("minimum", "maximum") and not mention.only_updates:
                raise self._error(
                    mention,
                    f"is not the {kind} until the call ends, so it can only be updated, as in `{self.name}[0] = "
                    f"{kind[:3]}({self.name}[0], x[i]);`. To use it, or to find where it lies, make a second call",
                )
            if span is None or items == 0 or kind == "whole":
                continue
            is_reached = mention.is_checked and not mention.index.is_loose
            is_elsewhere = span.stride != decision.width or span.most < 0 or span.least >= decision.width
            if kind == "rows" and (is_elsewhere or (is_reached and not _is_within(span, decision.width))):
                raise self._error(mention, f"leaves row i of `{self.name}`, whose shape is {self.given.shape}")
            if is_reached:
                self._require_in_array(mention, span, items)
        return Decision("whole") if needs_all and decision.kind != "unused" else decision

    def _around(self) -> Decision:
        width, reach = self._stride(), self.given.reach
        if width == 0 or self.size % width != 0:
            return Decision("whole")
        for mention, span in self._spans:
            needed = max(-(span.least // width), span.most // width) if span else 0
            if needed > reach and mention.index.is_loose:
                return Decision("whole")
            if needed > reach:
                raise self._error(mention, f"reaches {needed} items away, past yoke.around({self.name}, {reach})")
        return Decision("around", width)

    def _require_in_array(self, mention: Mention, span: Span, items: int) -> None:
        moved = span.stride * (items - 1)
        least, most = span.least + min(moved, 0), span.most + max(moved, 0)
        if least < 0 or most >= self.size:
            hint = f". If it is never reached, pass yoke.whole({self.name})" if self.is_const else ""
            raise self._error(
                mention, f"reaches element {least if least < 0 else most}, and `{self.name}` has {self.size}{hint}"
            )


def _is_within(span: Span | None, width: int) -> bool:
    return span is not None and span.stride == width and span.least >= 0 and span.most < width


def _count_items(arrays: list[_Array], decisions: list[Decision], asked: int | None) -> int:
    counts = []
    for array, decision in zip(arrays, decisions, strict=True):
        if decision.kind == "split":
            counts.append((array, array.items(decision.width)))
        elif array.given.rows is not None:
            counts.append((array, len(array.given.rows)))
    if asked is None and not counts:
        raise ValueError("no array is used only at the item's own index, so give the number of items as items=")
    items, source = (counts[0][1], f"`{counts[0][0].name}` has ") if asked is None else (asked, "items=")
    for array, count in counts:
        may_be_longer = asked is not None and array.given.rows is None
        if count < items or (count > items and not may_be_longer):
            raise ValueError(f"`{array.name}` of shape {array.given.shape} has {count} items, where {source}{items}")
    return items


def make_plan(
    body: Tokens, pointers: list[Pointer], given: list[Given], scalars: Mapping[str, int], items: int | None
) -> tuple[int, list[Decision]]:
    """Returns the number of items, and each array's use. Raises ValueError with what to write instead."""
    fits = all(math.prod(each.shape) < 2**31 for each in given) and (items or 0) < 2**31
    bounds = Bounds(scalars, fits_32_bits=fits)
    arrays = [_Array(pointer, each, body, bounds) for pointer, each in zip(pointers, given, strict=True)]
    decisions = [array.decide() for array in arrays]
    items = _count_items(arrays, decisions, items)
    bounds = Bounds(scalars, fits_32_bits=fits, items=items)
    for array in arrays:
        array.measure(bounds)
    return items, [array.checked(decision, items) for array, decision in zip(arrays, decisions, strict=True)]
