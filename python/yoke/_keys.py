"""What keys have in common."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from ._arrays import bounded

if TYPE_CHECKING:
    from typing_extensions import Self

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Native = TypeVar("Native")


def file_name(path: Path) -> str:
    """To the library, "-" is a standard stream."""
    name = os.fsdecode(path)
    if not name or "\0" in name:
        raise ValueError(f"{name!r} is no file name")
    return "./-" if name == "-" else name


def generate(make: Callable[[int], Native], bits: int) -> Native:
    """The search for primes cannot be interrupted, so Ctrl-C leaves it to end by itself."""
    size = bounded(bits, "a key's bits", 1024, 4096)
    outcome: list[Native | Exception] = []

    def search() -> None:
        try:
            outcome.append(make(size))
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=search, name="yoke key generation", daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # a signal that another thread takes does not end a wait
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


class Key(Generic[Native]):
    """Holds the extension's key. One that was unpickled holds its text until first use, because an error while
    unpickling would hang a multiprocessing.Pool."""

    _state: Native | bytes

    @classmethod
    def _wrap(cls, state: Native | bytes) -> Self:
        key = cls.__new__(cls)
        key._state = state
        return key

    def _parse(self, text: bytes) -> Native:
        raise NotImplementedError

    def _serialise(self, native: Native) -> bytes:
        raise NotImplementedError

    @property
    def _native(self) -> Native:
        state = self._state
        if isinstance(state, bytes):
            self._state = state = self._parse(state)
        return state

    def _text(self) -> bytes:
        state = self._state
        return state if isinstance(state, bytes) else self._serialise(state)

    def __getstate__(self) -> bytes:
        return self._text()

    def __setstate__(self, text: bytes) -> None:
        self._state = text

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self
