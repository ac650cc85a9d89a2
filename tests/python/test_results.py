import json
import os
import subprocess
import sys

import pytest

from support import PROGRAM, ROOT, needs_program

pytestmark = needs_program


def results(*arguments, **variables):
    command = [ROOT / "scripts/results", *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=600)


def test_every_file_has_a_target():
    listed = results("--list")
    assert listed.returncode == 0, listed.stderr
    names = {path.name for path in (ROOT / "results").iterdir()} - {"README.md"}
    # With a GPU, the files of that target are named for it.
    assert {name for name in names if "h200" not in name} <= set(listed.stdout.split())


def test_only_a_measurement_that_succeeds_replaces_its_file(tmp_path):
    for name in "modexp-tuned-gmp.json", "cgbn-h200.csv", "simulated-policies.json", "libgmp.so.10":
        (tmp_path / name).write_text("old")
    done = results("-o", tmp_path, "modexp-tuned-gmp", "cgbn", "policies", YOKE_GMP_DIR=str(tmp_path))
    assert done.returncode == 1
    assert "FAILED" in done.stdout.splitlines()[0]
    assert "no package registry" in done.stdout.splitlines()[1]
    assert (tmp_path / "modexp-tuned-gmp.json").read_text() == (tmp_path / "cgbn-h200.csv").read_text() == "old"
    new, kept = (json.loads((at / "simulated-policies.json").read_text()) for at in (tmp_path, ROOT / "results"))
    assert new["command"] == kept["command"]
    assert results("nothing").returncode == 2


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize("section", ["scaling", "peers", "modelled"])
def test_the_benchmark_of_whole_commands_runs(section, tmp_path):
    if section == "modelled" and not (ROOT / "build/release/cuda-stand-in/libcuda.so.1").exists():
        pytest.skip("needs build/release/cuda-stand-in")
    options = ["--quick", "--sections", section, "--program", PROGRAM, "--directory", tmp_path]
    command = [sys.executable, "-B", ROOT / "benchmarks/commands.py", *options]
    # Loading OpenCL's drivers would be most of each command's time, so they are looked for where there are none.
    done = subprocess.run(command, env=os.environ | {"OCL_ICD_VENDORS": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not list(tmp_path.iterdir())
    rows = json.loads(done.stdout)[section]["rows"]
    count, figure = {"scaling": (9, "serial_share"), "peers": (6, "ratio"), "modelled": (6, "busy")}[section]
    assert len(rows) == count
    assert all(figure in row for row in rows)
    if section == "modelled":
        # The kernels' time is counted and not measured. An H200 takes 2.2 microseconds for a power of 2048 bits.
        assert [row["microseconds"]["kernel"] for row in rows[:2]] == pytest.approx([2.2, 2.2], rel=0.05)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_the_benchmark_of_sharing_runs():
    if not (ROOT / "build/release/cuda-stand-in/libcuda.so.1").exists():
        pytest.skip("needs build/release/cuda-stand-in")
    command = [sys.executable, "-B", ROOT / "benchmarks/sharing.py", "--quick", "--rounds", "1", "--program", PROGRAM]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert [row["workload"] for row in result["cold_cache"]["rows"]] == ["pad"]
    assert len(result["small_commands"]["rows"]) == 5
    assert set(result["short_beside_long"]["rows"][0]["mix_seconds"]) == {"short", "long", "both"}
    assert set(result["uneven_table"]["rows"][0]["efficiency"]) == {"first", "remembered", "hguided"}
