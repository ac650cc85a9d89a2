"""Cuts a kernel's text into C tokens, and refuses what would hide a pointer's use from them."""

from __future__ import annotations

import re
from dataclasses import dataclass

MOST_CHARACTERS = 65536
MOST_NESTING = 64
ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"}

_TOKEN = re.compile(
    r"""(?P<skipped>\s+|//[^\n]*|/\*.*?\*/|\#[ \t]*pragma[ \t]+unroll[ \t\d]*(?=\r?\n))
    |(?P<refused>/\*|<:|:>|<%|%>|%:)
    |[A-Za-z_]\w*
    |\.?\d(?:[eEpP][+-]|[\w.])*
    |'(?:[^'\\\n]|\\[^\n]\w*)'
    |\+\+|--|->|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|[][(){};,?:.~]""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
# These are read before comments are, so they could end one or prolong it unseen.
_SPLICE = re.compile(r"\\[^\S\n]*\n|\?\?/|\r(?!\n)|\0|^[^\S\n]*#[^\S\n]*line", re.MULTILINE)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_HINTS = {
    "#": "a kernel has no directives but #pragma unroll; give macros as constants=, and comments after //",
    '"': "a kernel has no strings",
    "/*": "this comment has no end",
}


@dataclass(frozen=True)
class Tokens:
    """A text's tokens. The list ends with an empty word, which words[-1] also finds, so every token has neighbours."""

    what: str  # "body" or "helpers"
    text: str
    words: list[str]
    starts: list[int]
    partner: dict[int, int]  # from each opening bracket to the one that closes it

    def error(self, at: int, why: str) -> ValueError:
        """Returns an error that quotes the line of token `at`."""
        return _error(self.what, self.text, self.starts[at], why)

    def find(self, wanted: str, begin: int, end: int) -> int:
        """Returns the first such token in the range that is outside brackets, or `end`."""
        while begin < end and self.words[begin] != wanted:
            begin = self.partner.get(begin, begin) + 1
        return min(begin, end)

    def split(self, separator: str, begin: int, end: int) -> list[tuple[int, int]]:
        """Returns the ranges between the separators that are outside brackets."""
        parts = []
        while begin <= end:
            parts.append((begin, self.find(separator, begin, end)))
            begin = parts[-1][1] + 1
        return parts


def _error(what: str, text: str, offset: int, why: str) -> ValueError:
    number = text.count("\n", 0, offset)
    line = text.split("\n")[number].strip()
    return ValueError(f"line {number + 1} of the {what}: {why}\n    {line[:200]}")


def tokens_of(text: str, what: str) -> Tokens:
    """Raises ValueError for a text that is too long or too deeply nested, or whose brackets do not match."""
    if not isinstance(text, str):
        raise TypeError(f"the {what} must be a str, not {type(text).__name__}")
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"the {what} has {len(text)} characters, and may have {MOST_CHARACTERS}")
    if splice := _SPLICE.search(text):
        raise _error(what, text, splice.start(), f"a kernel cannot have {splice[0]!r}")
    tokens = Tokens(what, text, [], [], {})
    opened: list[int] = []
    offset = 0
    while offset < len(text):
        found = _TOKEN.match(text, offset)
        if not found or found["refused"]:
            word = found[0] if found else text[offset]
            raise _error(what, text, offset, _HINTS.get(word, f"a kernel cannot have {word!r}"))
        if not found["skipped"]:
            word, at = found[0], len(tokens.words)
            tokens.words.append(word)
            tokens.starts.append(offset)
            if word in _CLOSERS:
                opened.append(at)
                if len(opened) > MOST_NESTING:
                    raise tokens.error(at, f"brackets may be nested {MOST_NESTING} deep")
            elif word in _CLOSERS.values():
                if not opened or _CLOSERS[tokens.words[opened[-1]]] != word:
                    raise tokens.error(at, f"this {word} closes nothing")
                tokens.partner[opened.pop()] = at
        offset = found.end()
    if opened:
        raise tokens.error(opened[-1], f"this {tokens.words[opened[-1]]} is never closed")
    tokens.words.append("")
    tokens.starts.append(len(text.rstrip()))
    return tokens


def marked_helpers(text: str) -> str:
    """Returns the helpers with YOKE_FUNCTION before each function, in place of any `static` or `inline`."""
    tokens = tokens_of(text, "helpers")
    words, last = tokens.words, len(tokens.words) - 1
    pieces, copied, at = [], 0, 0
    while at < last:
        first = at
        while words[at] in ("static", "inline", "YOKE_FUNCTION"):
            at += 1
        if words[at] in ("struct", "enum", "typedef") and tokens.find(";", at, last) < tokens.find("(", at, last) + 1:
            at = tokens.find(";", at, last) + 1
            continue
        block = tokens.find("{", at, last)
        if block == last or words[block - 1] != ")" or tokens.find(";", at, block) != block:
            raise tokens.error(at, "the helpers may define functions and types; give numbers as constants=")
        if "static" in words[at : tokens.partner[block]]:
            raise tokens.error(words.index("static", at), "items would share a static variable")
        lines = "\n" * text.count("\n", tokens.starts[first], tokens.starts[at])
        pieces += [text[copied : tokens.starts[first]], "YOKE_FUNCTION ", lines]
        copied = tokens.starts[at]
        at = tokens.partner[block] + 1
        at += words[at] == ";"
    return "".join([*pieces, text[copied:]])
