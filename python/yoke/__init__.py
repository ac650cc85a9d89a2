"""Modular powers, Paillier, RSA, CKKS, and stencils on plain or encrypted grids, on every CPU core and GPU at once."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

# This is the registry of public names. `NAME as NAME` tells a type checker that the name is exported.
from . import ckks as ckks
from . import fhe as fhe
from . import paillier as paillier
from . import rsa as rsa
from ._core import CancelledError as CancelledError
from ._core import version as _version
from ._modexp import modexp as modexp
from ._session import DeviceFault as DeviceFault
from ._session import Options as Options
from ._session import Report as Report
from ._session import Session as Session
from ._session import WorkerReport as WorkerReport
from ._session import configure as configure
from ._session import devices as devices
from ._session import report as report
from ._session import shutdown as shutdown
from ._stencil import stencil as stencil
from ._kernel import *  # noqa
from ._study import *  # noqa

__version__ = _version

# help() shows only what __all__ lists. A type checker cannot compute the list, and follows the imports instead.
if not _TYPE_CHECKING:
    __all__ = sorted(["__version__", *(name for name in dir() if not name.startswith("_"))])
