"""Reports and traces that cover many calls, and which process writes them."""

from __future__ import annotations

import atexit
import os
import sys
from typing import Any

from . import _core

_first_pid = os.getpid()


def _is_stream(path: str) -> bool:
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def output_path(path: Any) -> str:
    """An absolute path, so that a later chdir() does not move the file. Raises ValueError if it cannot be written."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"trace must be a path, not {type(path).__name__}")
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise ValueError(f"trace must be a path, not {text!r}")
    if text == "-":
        return text
    text = os.fsdecode(_core.path_for_this_task(os.path.join(os.getcwd(), text)))
    if not _is_stream(text):  # Opening a pipe twice would end its reader.
        _core.check_output(text)
    return text


def _is_pool_worker() -> bool:
    module = sys.modules.get("multiprocessing")
    return module is not None and module.parent_process() is not None


def _is_child() -> bool:
    return os.getpid() != _first_pid or _is_pool_worker()


class Files:
    """A report and a trace of the calls that are added to `sum`. An empty path stands for none."""

    def __init__(self, report: str = "", trace: str = "") -> None:
        self.report = report
        self.trace = trace
        self.start_again()

    def start_again(self) -> None:
        self.sum = _core.ReportSum(keeps_timeline=bool(self.trace))

    def write(self, is_inherited: bool) -> None:
        """A child that has the paths from its parent puts its process's number into them, and writes only work."""
        paths = self.report, self.trace
        if is_inherited:
            if self.sum.calls == 0:
                return
            paths = _of_child(self.report), _of_child(self.trace)
        if any(paths):
            self.sum.write(*paths)


def _of_child(path: str) -> str:
    if not path or _is_stream(path):
        return path
    stem, suffix = os.path.splitext(path)
    return f"{stem}.pid{os.getpid()}{suffix}"


def _steered_files() -> Files:
    paths = []
    for variable, path in zip(("YOKE_REPORT", "YOKE_TRACE"), _core.steered_files(), strict=True):
        try:
            paths.append(output_path(os.fsdecode(path)) if path else "")
        except ValueError as error:
            raise ValueError(f"{variable}: {error}") from None
    report, trace = paths
    if report and trace and not _is_stream(report) and os.path.realpath(report) == os.path.realpath(trace):
        raise ValueError(f"YOKE_REPORT and YOKE_TRACE cannot name one file, {report}")
    return Files(report, trace)


class ProcessFiles:
    """The files of YOKE_REPORT and YOKE_TRACE, and the trace of configure(). They are written at exit."""

    def __init__(self) -> None:
        self._steered = Files()
        self._configured = Files()
        self._sums: list[_core.ReportSum] | None = None
        self._has_read_variables = False
        atexit.register(self._write_at_exit)
        os.register_at_fork(after_in_child=self._forget_parents_work)

    def sums(self) -> list[_core.ReportSum]:
        """What each call must be added to. The first use reads the variables, and raises ValueError for a bad path."""
        if self._sums is None:
            if not self._has_read_variables:
                self._steered = _steered_files()
                self._has_read_variables = True
            self._sums = [files.sum for files in (self._steered, self._configured) if files.report or files.trace]
            if self._sums and _is_pool_worker():
                from multiprocessing import util

                util.Finalize(None, self._write_at_exit, exitpriority=0)  # A forked worker skips atexit.
        return self._sums

    def yield_trace(self, path: str) -> None:
        """Leaves a file that the program has chosen for a trace of its own to the program."""
        self.sums()
        if self._steered.trace and os.path.realpath(path) == os.path.realpath(self._steered.trace):
            self._steered.trace = ""
            self._sums = None

    def configure(self, trace: str) -> None:
        """Writes the trace of an earlier configure(), unless this one goes on with it."""
        if trace != self._configured.trace:
            earlier, self._configured = self._configured, Files(trace=trace)
            self._sums = None
            earlier.write(_is_child())

    def _forget_parents_work(self) -> None:
        self._steered.start_again()
        self._configured.start_again()
        self._sums = None

    def _write_at_exit(self) -> None:
        all_files = self._steered, self._configured
        self._steered, self._configured, self._sums = Files(), Files(), None
        for files in all_files:
            try:
                files.write(_is_child())
            except (ValueError, RuntimeError, RuntimeWarning) as error:
                print(f"yoke: {error}", file=sys.stderr)


process_files = ProcessFiles()
