"""Batches of modular powers, Paillier and RSA, on every CPU core and GPU at once."""

from . import paillier, rsa
from ._core import version as __version__
from ._modexp import modexp
from ._session import Options, Report, Session, WorkerReport, configure, devices, report, shutdown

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
]
