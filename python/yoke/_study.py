"""Plugins, and sweeps of a Python function."""

from __future__ import annotations

import csv
import html
import io
import itertools
import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _core, _session
from ._arrays import bounded
from ._partitioner import Partitioner, PythonPolicy, instance_of, name_of, require_policy

_MOST_VALUES = 1001
_LONGEST_NAME = 200
_WHOLE_COLUMNS = {"schema", "items", "cpus", "chunk", "repeat", "chunks", "bytes_moved", "shared_pages"}
_REAL_COLUMNS = {"alpha", "seconds", "cpu_share", "efficiency"}
_TRUTH_COLUMNS = {"simulated", "verified"}
# One runtime serves all the runs of a group, so not even set-up and check can choose these.
_RUNTIME_OPTIONS = ("cpus", "memory", "placement", "verify", "device_timeout")


def load_plugin(path: str | os.PathLike[str]) -> list[str]:
    """Makes a C++ plugin's partitioners known by name, and returns the names. Loading a file again does no harm.

    Raises ValueError for a file that is no plugin of this version of yoke, or a name that is taken.
    """
    return _core.load_plugin(os.fspath(path))


class SweepResult:
    """What sweep() measured. A notebook shows its page, and print() names the fastest policy of each group."""

    page: str
    """report.html, which needs no other file and no script."""
    rows: list[dict[str, Any]]
    """results.csv, for pandas.DataFrame: a row for each timed run, and for each failure. An empty cell is None."""
    summary: dict[str, Any]
    """summary.json: the hardware, and each case's figures."""

    def __init__(self, native: _core.SweepResult, sizes: Mapping[str, Any]) -> None:
        self._native = native
        self.page = native.page()
        self.summary = json.loads(native.json())
        self.rows = [
            {column: _cell(column, text, sizes) for column, text in row.items()}
            for row in csv.DictReader(io.StringIO(native.csv(), newline=""))
        ]

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Writes results.csv, summary.json and report.html as `yoke sweep` does. The directory is made if absent."""
        if not os.fspath(directory):
            raise ValueError("the directory's name is empty")
        self._native.save(os.fspath(directory))

    def __repr__(self) -> str:
        return self._native.text().rstrip("\n")

    def _repr_html_(self) -> str:
        # A frame keeps the page's style from the notebook's. Without the base, its links would load the notebook.
        page = self.page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        return f'<iframe sandbox="" title="A sweep by yoke" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def _cell(column: str, text: str, sizes: Mapping[str, Any]) -> Any:
    if not text:
        return None
    if column in _WHOLE_COLUMNS:
        return int(text)
    if column in _REAL_COLUMNS or column.endswith("_seconds"):
        return float(text)
    if column in _TRUTH_COLUMNS:
        return text == "true"
    # The file guards text that a spreadsheet would take for a formula.
    plain = text[1:] if text.startswith(("'=", "'+", "'-", "'@", "'\t", "'\r")) else text
    return sizes[plain] if column == "size" else plain


def _values(given: Any, axis: str) -> list[Any]:
    if given is None:
        return []
    is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | Partitioner)
    values = list(itertools.islice(given, _MOST_VALUES + 1)) if is_list else [given]
    if not 1 <= len(values) <= _MOST_VALUES:
        raise ValueError(f"{axis} must have from 1 to {_MOST_VALUES} values")
    return values


def _axis(given: Any, axis: str) -> str | None:
    """The axis as the command line would give it."""
    return None if given is None else ",".join(map(str, _values(given, axis)))


def _label(text: str, what: str) -> str:
    if not 1 <= len(text) <= _LONGEST_NAME or not text.isprintable():
        raise ValueError(f"{what} must be 1 to {_LONGEST_NAME} printable characters, not {text[:_LONGEST_NAME]!r}")
    return text


def _sizes(given: Any) -> dict[str, Any]:
    """What set-up gets for each size, by the text that the page shows."""
    if isinstance(given, str):
        return {text: int(text) if text.isdecimal() else text for text in _core.parse_sizes(given)}
    return {_label(str(size), "a size's text"): size for size in _values(given, "size")}


def _policies(given: Any) -> tuple[list[str], dict[str, PythonPolicy]]:
    """Every policy's name in order, and those that are written in Python."""
    names: list[str] = []
    own: dict[str, PythonPolicy] = {}
    is_named = isinstance(given, Mapping)
    for entry in _values(given.items() if is_named else given, "partitioner"):
        name, policy = entry if is_named else (None, entry)
        if isinstance(policy, str):
            if is_named and name != policy:
                raise ValueError(f"only a Python partitioner can be renamed, so the key of {policy!r} must be the same")
            names += _core.parse_policies(policy)
            continue
        require_policy(policy)
        name = _label(str(name) if is_named else name_of(instance_of(policy)), "a partitioner's name")
        if own.setdefault(name, policy) is not policy:
            raise ValueError(f"two partitioners are named {name!r}; define name(), or give a dict from names to them")
        names.append(name)
    return names, own


class _Runs:
    """Makes the runs that the C++ sweep asks for, and meanwhile chooses for the calls of every thread."""

    def __init__(
        self,
        steps: tuple[Callable[..., Any] | None, Callable[..., Any], Callable[..., Any] | None],
        sizes: dict[str, Any],
        own: dict[str, PythonPolicy],
        devices: str,
    ) -> None:
        self._setup, self._function, self._check = steps
        self._sizes = sizes
        self._own = own
        self._devices = devices
        self._arguments: tuple[Any, ...] = ()
        self._result: Any = None
        self._timed: dict[str, Any] | None = None
        self._refusal: ValueError | None = None
        self.first_error: Exception | None = None

    def choose(self, asked: dict[str, Any]) -> dict[str, Any]:
        fixed = _RUNTIME_OPTIONS if self._timed is None else ("partitioner", "devices", *_RUNTIME_OPTIONS)
        if chosen := [name for name in fixed if name in asked]:
            self._refusal = ValueError(
                f"the sweep chooses {' and '.join(chosen)} for each run, so the code that it runs must not; "
                "leave that out of its calls, its Sessions and its configure()"
            )
            raise self._refusal
        return {"devices": self._devices, **asked, **(self._timed or {})}

    # python/bindings/study.cpp calls the next three. What they raise ends the sweep.

    def prepare(self, size: str) -> None:
        self._result = None
        self._arguments = (self._sizes[size],) if self._sizes else ()
        if self._setup is not None:
            self._arguments = (self._setup(*self._arguments),)

    def run(self, policy: str | None) -> str:
        """Returns why the case fails, or nothing. `policy` names one that is written in Python."""
        self._timed = {"is_swept": True} if policy is None else {"is_swept": True, "partitioner": self._own[policy]}
        failure = ""
        try:
            self._result = self._function(*self._arguments)
        except _core.CancelledError:
            raise
        except Exception as error:
            self.first_error = self.first_error or error
            failure = f"{type(error).__name__}: {error}"[:2000].encode(errors="replace").decode()
        finally:
            self._timed = None
        if self._refusal is not None:  # The function may have caught it.
            raise self._refusal
        return failure

    def verify(self) -> bool | None:
        if self._check is None:
            return None
        try:
            verdict = self._check(self._result)
        except AssertionError:
            return False
        return verdict is None or bool(verdict)


def sweep(
    function: Callable[..., Any],
    *,
    setup: Callable[..., Any] | None = None,
    check: Callable[[Any], Any] | None = None,
    partitioner: str | PythonPolicy | Iterable[str | PythonPolicy] | Mapping[str, str | PythonPolicy] | None = None,
    alpha: float | str | Iterable[float] | None = None,
    chunk: int | str | Iterable[int] | None = None,
    cpus: int | str | Iterable[int] | None = None,
    memory: str | Iterable[str] | None = None,
    placement: str | Iterable[str] | None = None,
    size: Any = None,
    devices: str | None = None,
    warmups: int = 1,
    repeats: int = 5,
    seed: int = 1,
    name: str | None = None,
) -> SweepResult:
    """Runs a function that makes yoke calls under each policy and setting, and times its jobs.

    The axes are those of `yoke sweep`. Each takes one value, several, or the command line's text. Before each run,
    `setup` is called untimed, with the size if there are sizes. `function` gets what that returns, or else the size.
    `check` gets the function's result in each case's first run, and rejects it by a false answer other than None, or by
    an AssertionError.

    A case that raises or is rejected is left out of the figures with a RuntimeWarning. If none is left, the first
    exception is raised. Raises ValueError for a bad axis, more than 128 groups or 20,000 runs, and a function that runs
    no job or chooses what the sweep does. Raises RuntimeError if a sweep is running already.
    """
    for role, step in ("function", function), ("setup", setup), ("check", check):
        if not callable(step) and (step is not None or role == "function"):
            raise TypeError(f"{role} must be callable, not {type(step).__name__}")
    names, own = _policies(partitioner)
    sizes = _sizes(size)
    # This call has the settings of the sessions, configure() and the environment, which an absent axis keeps.
    defaults = _session.make_call({"devices": devices})
    plan = _core.SweepPlan(
        defaults,
        _label(str(getattr(function, "__name__", "function") if name is None else name), "name"),
        names,
        list(own),
        _axis(alpha, "alpha"),
        _axis(chunk, "chunk"),
        _axis(cpus, "cpus"),
        _axis(memory, "memory"),
        _axis(placement, "placement"),
        list(sizes),
        bounded(warmups, "warmups", 0, 1000),
        bounded(repeats, "repeats", 1, 1000),
        bounded(seed, "seed", 0, 2**64 - 1),
    )
    runs = _Runs((setup, function, check), sizes, own, defaults.devices)
    with _session.chosen_by(runs.choose):
        result = SweepResult(plan.run(runs), sizes)

    failures = list(dict.fromkeys(f"{row['partitioner']}: {row['error']}" for row in result.rows if row["error"]))
    if all(row["error"] for row in result.rows):
        raise runs.first_error or RuntimeError(f"every case of the sweep failed; {failures[0]}")
    if failures:
        more = f"; and {len(failures) - 3} more" if len(failures) > 3 else ""
        warnings.warn(f"cases of the sweep failed: {'; '.join(failures[:3])}{more}", RuntimeWarning, stacklevel=2)
    return result
