import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import yoke
from support import MPIRUN_SETTINGS


@pytest.mark.parametrize(("ranks", "ending"), [(2, "by the program"), (3, "at exit")])
def test_ranks_equal_numpy_and_share_their_errors(ranks, ending):
    pytest.importorskip("mpi4py")
    if not shutil.which("mpirun") or not yoke.report()["build"]["mpi"]:
        pytest.skip("needs MPI")
    script = Path(__file__).with_name("equations_on_ranks.py")
    done = subprocess.run(
        ["mpirun", "--timeout", "150", "-n", str(ranks), sys.executable, "-m", "mpi4py", script, ending],
        env=os.environ | MPIRUN_SETTINGS | {"PYTHONPATH": os.pathsep.join(sys.path), "YOKE_DEVICES": "cpu"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout.count("passed")) == (0, ranks), done.stdout + done.stderr
