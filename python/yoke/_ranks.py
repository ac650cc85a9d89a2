"""Joins an mpi4py communicator, and lets go of it before MPI ends. It never imports mpi4py."""

from __future__ import annotations

import atexit
import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import _core
from ._session import report


def join(comm: Any) -> _core.RankGroup:
    """Collective. Raises TypeError, ValueError or RuntimeError, before any message, if `comm` cannot be used."""
    mpi: Any = sys.modules.get("mpi4py.MPI")
    if mpi is not None and isinstance(comm, mpi.Comm) and comm == mpi.COMM_NULL:
        raise ValueError("comm is MPI.COMM_NULL, or has been freed")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise TypeError(f"comm must be an intracommunicator of mpi4py, not {type(comm).__name__}")
    require_mpi()
    # A handle means nothing to a library of the other family.
    ours, theirs = report()["build"]["mpi"], mpi.get_vendor()[0]
    if ours is not None and ours.startswith("Open MPI") != (theirs == "Open MPI"):
        raise RuntimeError(f"yoke was built with {ours}, and mpi4py runs on {theirs}")
    return _core.RankGroup(comm.py2f())


def require_mpi() -> None:
    mpi = sys.modules["mpi4py.MPI"]
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise RuntimeError("a Stencil with a communicator needs MPI, which has ended or has not started")


@contextlib.contextmanager
def sharing_failure(group: _core.RankGroup) -> Iterator[None]:
    """Surrounds all that leads up to one agreement of the ranks. If this rank fails before it, the others raise too."""
    agreements = group.agreements()
    try:
        yield
    except BaseException as error:
        if group.agreements() == agreements:
            cause = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
            group.refuse(isinstance(error, ValueError | TypeError | KeyError), cause)
        raise


@functools.cache
def before_mpi_ends(action: Callable[[], None]) -> None:
    """Has `action` called at exit, and by MPI.Finalize(), which begins by deleting the attributes of COMM_SELF."""
    mpi = sys.modules["mpi4py.MPI"]
    mpi.COMM_SELF.Set_attr(mpi.Comm.Create_keyval(delete_fn=lambda *_: action()), None)
    atexit.register(action)
