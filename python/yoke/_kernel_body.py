"""Finds where a kernel's body uses each pointer. It follows C's scopes, and leaves bad syntax to the compiler."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from ._kernel_indices import ITEM, UNKNOWN, Index, combined, converted, number, parse_index
from ._kernel_tokens import ASSIGNMENTS, MOST_NESTING, Tokens

_BEFORE_VALUES = {"return", "else", "do", "case", "sizeof"}
_TYPES = {"float", "double", "int", "unsigned", "signed", "long", "short", "char", "const", "size_t", "auto"}
_JUMPS = {"break", "continue", "return"}
_REFUSED = {"static": "items would share a static variable", "goto": "a kernel cannot have goto"}


@dataclass(frozen=True)
class Mention:
    """One place where the body names a pointer."""

    at: int  # its token
    text: str
    index: Index  # UNKNOWN also where the pointer itself is used, or an element's address
    only_adds: bool  # it is the left side of a whole statement with +=, -=, ++ or --
    only_updates: bool  # its statement, or the `if` whose condition it is in, does nothing but assign to this array
    is_checked: bool  # its bounds hold for the array, since no condition guards it or the index is one word
    loops: tuple[Index, ...]  # the counters of the loops around it


@dataclass(frozen=True)
class _Context:
    names: ChainMap[str, Index]
    end: int  # of the scope
    depth: int = 0
    is_guarded: bool = False
    loops: tuple[Index, ...] = ()

    def inner(self, end: int, *, guarded: bool = False) -> _Context:
        return _Context(self.names.new_child(), end, self.depth + 1, self.is_guarded or guarded, self.loops)

    def lookup(self, name: str) -> Index:
        return self.names.get(name, UNKNOWN)


def mentions_in(tokens: Tokens, pointers: Iterable[str], integers: Mapping[str, Index]) -> dict[str, list[Mention]]:
    """`integers` are the integer parameters and constants. Raises ValueError if `i` or a pointer is redefined."""
    return _Reader(tokens, pointers).read(integers)


class _Reader:
    def __init__(self, tokens: Tokens, pointers: Iterable[str]) -> None:
        self._tokens, self._words = tokens, tokens.words
        self._mentions: dict[str, list[Mention]] = {name: [] for name in pointers}
        self._has_jumped = False
        self._changes: dict[str, list[int]] = {}
        for at, word in enumerate(self._words):
            if word in _REFUSED:
                raise tokens.error(at, _REFUSED[word])
            if self._is_variable(at) and self._may_change(at):
                self._changes.setdefault(word, []).append(at)

    def read(self, integers: Mapping[str, Index]) -> dict[str, list[Mention]]:
        if "i" in self._changes:
            self._refuse_declaration(self._changes["i"][0])
        steady = {name: index for name, index in integers.items() if name not in self._changes}
        self._block(0, _Context(ChainMap({**steady, "i": ITEM}), len(self._words) - 1))
        for name, mentions in self._mentions.items():
            if any(self._moves_pointer(mention.at) for mention in mentions):
                self._mentions[name] = [replace(mention, index=UNKNOWN, only_adds=False) for mention in mentions]
        return self._mentions

    def _refuse_declaration(self, at: int) -> None:
        name = self._words[at]
        if name == "i":
            raise self._tokens.error(
                at, "the body runs once for each item, and `i` is the item's index; give other variables other names"
            )
        if name in self._mentions:
            raise self._tokens.error(at, f"`{name}` is a parameter; give other variables other names")

    def _is_variable(self, at: int) -> bool:
        return self._words[at].isidentifier() and self._words[at - 1] not in (".", "->")

    def _follows_type(self, at: int) -> bool:
        before = self._words[at - 1]
        return before.isidentifier() and before not in _BEFORE_VALUES

    def _parenthesised(self, first: int, last: int) -> tuple[int, int]:
        while self._words[first - 1] == "(" and self._words[last + 1] == ")" and not self._follows_type(first - 1):
            first, last = first - 1, last + 1
        return first, last

    def _is_unary(self, at: int) -> bool:
        before = self._words[at - 1]
        if before == ")":  # It ends a value, unless it ends a cast to a pointer.
            return self._words[at - 2] == "*"
        return not (self._follows_type(at) or before == "]" or before[:1].isdigit() or before[1:2].isdigit())

    def _has_address_taken(self, first: int, last: int) -> bool:
        first, _ = self._parenthesised(first, last)
        return self._words[first - 1] == "&" and self._is_unary(first - 1)

    def _may_change(self, at: int) -> bool:
        first, last = self._parenthesised(at, at)
        is_assigned = self._words[last + 1] in ASSIGNMENTS or self._words[first - 1] in ("++", "--")
        return is_assigned or self._follows_type(at) or self._has_address_taken(at, at)

    def _moves_pointer(self, at: int) -> bool:
        before, after = self._words[at - 1], self._words[at + 1]
        steps = after in ("++", "--") or (before in ("++", "--") and after != "[")
        return steps or (after in ASSIGNMENTS and before != "*")

    def _sole_target(self, begin: int, end: int) -> str:
        """Returns the name to whose elements these statements assign, or "" if they do anything else."""
        names = set()
        for first, last in self._tokens.split(";", begin, end):
            if first < last:
                is_plain = [word for word in self._words[first:last] if word in ASSIGNMENTS] == ["="]
                names.add(self._words[first + (self._words[first] == "*")] if is_plain else "")
        return names.pop() if len(names) == 1 else ""

    def _target_of_if(self, at: int, end: int) -> str:
        """Returns the sole target of all that this `if` controls."""
        first = self._tokens.partner[at + 1] + 1
        is_block = self._words[first] == "{"
        last = self._tokens.partner[first] if is_block else self._tokens.find(";", first, end)
        is_plain = self._words[at] == "if" and ASSIGNMENTS.isdisjoint(self._words[at:first])
        has_else = self._words[last + 1 : last + 2] == ["else"]
        return self._sole_target(first + is_block, last) if is_plain and not has_else else ""

    def _is_steady(self, name: str, begin: int, end: int) -> bool:
        return not any(begin <= at < end for at in self._changes.get(name, ()))

    def _block(self, at: int, context: _Context) -> None:
        while at < context.end:
            at = self._statement(at, context)

    def _statement(self, at: int, context: _Context) -> int:
        """Reads the statement that starts at this token, and returns the token after it."""
        tokens, words, end = self._tokens, self._words, context.end
        if context.depth > MOST_NESTING:
            raise tokens.error(at, f"statements may be nested {MOST_NESTING} deep")
        if at >= end:
            return end
        if words[at] == "{":
            self._block(at + 1, context.inner(tokens.partner[at]))
            return tokens.partner[at] + 1
        if words[at] == "for" and words[at + 1] == "(":
            return self._loop(at, context)
        if words[at] in ("case", "default"):
            return tokens.find(":", at, end) + 1
        if words[at] == "do":
            test = self._statement(at + 1, context.inner(end, guarded=True))
            return self._statement(test, context.inner(end, guarded=True))
        if words[at] in ("if", "while", "switch") and words[at + 1] == "(":
            while True:  # A chain of `else if` does not count as nesting.
                self._expression(at + 2, tokens.partner[at + 1], context, target=self._target_of_if(at, end))
                at = self._statement(tokens.partner[at + 1] + 1, context.inner(end, guarded=True))
                context = replace(context, is_guarded=True)
                if words[at : at + 3] != ["else", "if", "("]:
                    return self._statement(at + 1, context.inner(end)) if words[at] == "else" else at
                at += 1
        last = tokens.find(";", at, end)
        self._simple_statement(at, last, context)
        return last + 1

    def _simple_statement(self, begin: int, end: int, context: _Context) -> None:
        words = self._words
        self._has_jumped |= words[begin] in _JUMPS
        # A type is the words before the first name that is declared.
        name = begin
        while words[name].isidentifier() and words[name] not in _BEFORE_VALUES and words[name + 1].isidentifier():
            name += 1
        if words[name + 1] == "*" and (name > begin or words[name] in _TYPES):
            name += 1
        for first, last in self._tokens.split(",", name, end):
            if name == begin:
                self._expression(first, last, context, is_statement=True, target=self._sole_target(first, last))
            else:
                self._declarator(words[begin:name], first, last, context)

    def _declarator(self, type_words: list[str], begin: int, end: int, context: _Context) -> None:
        name = begin
        while self._words[name] in ("*", "&", "const"):
            name += 1
        self._refuse_declaration(name)
        self._expression(name + 1, end, context)
        value = UNKNOWN
        if name == begin and self._words[name + 1] == "=" and self._is_steady(self._words[name], end, context.end):
            value = converted(parse_index(self._tokens, name + 2, end, context.lookup), type_words)
        context.names[self._words[name]] = value

    def _end_of_statement(self, at: int, end: int) -> int:
        """Returns the token after the statement, or a later one."""
        while self._words[at] == "for" and self._words[at + 1] == "(":
            at = self._tokens.partner[at + 1] + 1
        if self._words[at] == "{":
            return self._tokens.partner[at] + 1
        while (at := self._tokens.find(";", at, end) + 1) < end and self._words[at] in ("else", "while"):
            pass
        return min(at, end)

    def _loop(self, at: int, context: _Context) -> int:
        close = self._tokens.partner[at + 1]
        clauses = self._tokens.split(";", at + 2, close)
        end = self._end_of_statement(close + 1, context.end)
        inner = context.inner(end)
        self._simple_statement(*clauses[0], inner)
        for clause in clauses[1:]:
            self._expression(*clause, replace(inner, is_guarded=True))
        name, counter = self._counter(clauses, end, inner)
        if counter is UNKNOWN or not _JUMPS.isdisjoint(self._words[close:end]):
            inner = replace(inner, is_guarded=True)
        if counter is not UNKNOWN:
            inner.names[name] = counter
            inner = replace(inner, loops=(*inner.loops, counter))
        return self._statement(close + 1, inner)

    def _counter(self, clauses: list[tuple[int, int]], end: int, context: _Context) -> tuple[str, Index]:
        """Returns the name and the values of `j` in `for (int j = FIRST; j < END; j += STEP)`."""
        tokens, words = self._tokens, self._words
        if len(clauses) != 3 or len(tokens.split(",", *clauses[0])) != 1:
            return "", UNKNOWN
        (start, start_end), (test, test_end), (step, step_end) = clauses
        equals = tokens.find("=", start, start_end)
        name = words[equals - 1]
        if words[test] != name or words[test + 1] not in ("<", "<=") or not self._is_steady(name, step_end, end):
            return "", UNKNOWN

        def parse(first: int, last: int) -> Index:
            return parse_index(tokens, first, last, lambda word: UNKNOWN if word == name else context.lookup(word))

        if sorted(words[step:step_end]) == ["++", name]:
            stride = number(1)
        else:
            stride = parse(step + 2, step_end) if words[step : step + 2] == [name, "+="] else UNKNOWN
        is_plain_test = tokens.find("?", test, test_end) == test_end
        limit = combined("+", parse(test + 2, test_end), number(words[test + 1] == "<=")) if is_plain_test else UNKNOWN
        counter = combined("loop", parse(equals + 1, start_end), limit, stride)
        # A counter that was declared outside the loop has no type here, and is left unknown.
        return name, converted(counter, words[start : equals - 1])

    def _expression(
        self, begin: int, end: int, context: _Context, *, is_statement: bool = False, target: str = ""
    ) -> None:
        tokens, words = self._tokens, self._words
        is_guarded = context.is_guarded or self._has_jumped or not {"?", "&&", "||"}.isdisjoint(words[begin:end])
        for at in range(begin, end):
            if words[at] not in self._mentions or not self._is_variable(at):
                continue
            if self._follows_type(at):
                self._refuse_declaration(at)
            first, last, index = at, at, UNKNOWN
            if words[at + 1] == "[":
                last = tokens.partner[at + 1]
                index = parse_index(tokens, at + 2, last, context.lookup)
            elif words[at - 1] == "*" and words[at + 1] not in ("++", "--"):
                first, index = at - 1, number(0)
            if self._has_address_taken(first, last):
                index = UNKNOWN
            left, right = self._parenthesised(first, last)
            before, after = words[begin:left][-2:], words[right + 1 : min(end, right + 3)]
            counts = before + after in (["++"], ["--"])
            only_adds = is_statement and (counts or (not before and after[:1] in (["+="], ["-="])))
            text = tokens.text[tokens.starts[first] : tokens.starts[last] + len(words[last])][:80]
            is_checked = not is_guarded or last <= at + 3
            self._mentions[words[at]].append(
                Mention(at, text, index, only_adds, words[at] == target, is_checked, context.loops)
            )
