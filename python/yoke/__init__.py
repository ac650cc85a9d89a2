"""Modular powers, Paillier, RSA and stencils, on every CPU core and GPU at once."""

from . import paillier, rsa
from ._core import version as __version__
from ._modexp import modexp
from ._session import Options, Report, Session, WorkerReport, configure, devices, report, shutdown
from ._stencil import stencil

__all__ = [
    "Options",
    "Report",
    "Session",
    "WorkerReport",
    "__version__",
    "configure",
    "devices",
    "modexp",
    "paillier",
    "report",
    "rsa",
    "shutdown",
    "stencil",
]
