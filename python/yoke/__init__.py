"""Modular powers, Paillier, RSA, CKKS, stencils and your own kernels, on every CPU core and GPU at once."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

# This is the registry of public names. `NAME as NAME` tells a type checker that the name is exported.
from . import ckks as ckks
from . import fhe as fhe
from . import paillier as paillier
from . import partitioners as partitioners
from . import rsa as rsa
from ._core import CancelledError as CancelledError
from ._core import version as _version
from ._equations import Stencil as Stencil
from ._kernel import Kernel as Kernel
from ._kernel import kernel as kernel
from ._kernel_array import Array as Array
from ._kernel_array import array as array
from ._kernel_uses import SparseRows as SparseRows
from ._kernel_uses import around as around
from ._kernel_uses import columns as columns
from ._kernel_uses import entries as entries
from ._kernel_uses import maximum as maximum
from ._kernel_uses import minimum as minimum
from ._kernel_uses import rows as rows
from ._kernel_uses import sum as sum
from ._kernel_uses import whole as whole
from ._modexp import modexp as modexp
from ._partitioner import Partitioner as Partitioner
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
from ._study import SweepResult as SweepResult
from ._study import load_plugin as load_plugin
from ._study import sweep as sweep

__version__ = _version

# help() shows only what __all__ lists. A type checker cannot compute the list, and follows the imports instead.
if not _TYPE_CHECKING:
    __all__ = sorted(["__version__", *(name for name in dir() if not name.startswith("_"))])
