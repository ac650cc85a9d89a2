import contextlib
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = shutil.which("yoke", path=ROOT / "build/release/bin")
needs_program = pytest.mark.skipif(PROGRAM is None, reason="needs the yoke program, which scripts/build makes")
MPIRUN_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def shared(path):
    found = ROOT.parent / "shared/data" / path
    if not found.exists():
        pytest.skip(f"../shared/data/{path} is absent")
    return found


def exact(values, exponent=None):
    """An array of Fractions, rounded to an exponent if there is one."""
    scale = None if exponent is None else Fraction(16) ** -exponent
    convert = np.frompyfunc(lambda v: Fraction(v) if scale is None else round(Fraction(v) * scale) / scale, 1, 1)
    return np.asarray(convert(np.asarray(values).astype(object)))


def assert_same(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    assert np.asarray(actual).tolist() == np.asarray(expected).tolist()


def run_python(*arguments, cwd=None, env=None, status=0):
    """Its output. It must end in time, with that status and no word on standard error."""
    process = subprocess.Popen(
        [sys.executable, "-W", "ignore::DeprecationWarning", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        output, errors = process.communicate(timeout=180)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert (process.returncode, errors) == (status, ""), output + errors
    return output


def run_script(folder, text, *arguments, **options):
    path = folder / "script.py"
    path.write_text(textwrap.dedent(text))
    return run_python(path, *arguments, cwd=folder, **options)
