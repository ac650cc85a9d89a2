"""The compiler and its cache, as several processes share them."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import run_python

PROGRAM = """
import numpy as np, yoke
y = np.zeros(3, np.int32)
try:
    yoke.kernel("int* y", "y[i] = 7 * i; // $(touch made) `touch made`")(y, devices="cpu")
    print(y.tolist())
except (RuntimeError, KeyboardInterrupt) as error:
    print(repr(error))
"""
RIGHT = "[0, 7, 14]\n"


def run(cache, **variables):
    settings = {"YOKE_CACHE_DIR": cache, "YOKE_CXX": "", "CXX": "", "XDG_CACHE_HOME": "", "HOME": ""} | variables
    return run_python("-c", PROGRAM, cwd=cache.parent, env={name: str(value) for name, value in settings.items()})


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def entries(cache):
    return list(cache.glob("host-code-*/*"))


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A cache that three jobs have filled at once."""
    folder = tmp_path_factory.mktemp("kernel cache")
    compiler = script(folder / "counting c++", 'echo >> "$0.runs"; exec c++ "$@"')
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: run(folder / "cache", CXX=compiler), range(3))) == {RIGHT}
    return folder / "cache"


@pytest.fixture
def cache(warm, tmp_path):
    return shutil.copytree(warm, tmp_path / "cache")


def test_jobs_that_start_together_compile_once(warm):
    assert (warm.parent / "counting c++.runs").read_text() == "\n"
    assert [entry.stat().st_mode & 0o777 for entry in entries(warm)] == [0o600]
    assert not (warm.parent / "made").exists()


def test_a_cached_copy_needs_no_compiler_and_serves_one_instruction_set(cache):
    assert run(cache, PATH="") == RIGHT
    if "avx2" in open("/proc/cpuinfo").read():  # noqa: SIM115
        assert "Install g++ or clang++, or set YOKE_CXX" in run(cache, PATH="", YOKE_CPU_PATH="portable")


def test_a_cache_that_cannot_be_written_is_still_read(cache):
    # Modes do not stop root, and a file in this folder's place stops anyone.
    shutil.rmtree(cache / "starpu", ignore_errors=True)
    (cache / "starpu").touch()
    (cache.parent / "other").mkdir()
    cache.chmod(0o500)
    assert run(cache, PATH="", XDG_CACHE_HOME=cache.parent / "other") == RIGHT
    assert (cache.parent / "other/yoke").exists()
    cache.chmod(0o700)


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang++")
def test_a_damaged_entry_is_made_again(cache):
    (entry,) = entries(cache)
    damaged = entry.read_bytes()[:-9]
    entry.write_bytes(damaged)
    assert run(cache, YOKE_CXX="clang++ -g0") == RIGHT
    assert entries(cache) == [entry]
    assert entry.read_bytes() != damaged


@pytest.mark.parametrize("change", ["file mode", "folder mode", "file owner", "folder owner"])
def test_code_that_another_user_could_have_written_is_not_loaded(cache, change):
    (entry,) = entries(cache)
    path = entry if change.startswith("file") else entry.parent
    if change.endswith("mode"):
        path.chmod(path.stat().st_mode | 0o020)
    elif os.geteuid() == 0:
        os.chown(path, 65534, -1)
    else:
        pytest.skip("only root can give a file away")
    assert "no C++ compiler on the PATH and no copy in the cache" in run(cache, PATH="")


def test_ctrl_c_stops_the_compiler_and_leaves_nothing(tmp_path):
    compiler = script(tmp_path / "slow", 'echo $$ > "$0.new"; mv "$0.new" "$0.id"; exec sleep 60')
    (tmp_path / "tmp").mkdir()
    variables = {"YOKE_CACHE_DIR": f"{tmp_path}/cache", "YOKE_CXX": str(compiler), "TMPDIR": f"{tmp_path}/tmp"}
    command = [sys.executable, "-c", PROGRAM]
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "slow.id").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0] == "KeyboardInterrupt()\n"
    assert not os.path.exists(f"/proc/{int((tmp_path / 'slow.id').read_text())}")
    assert entries(tmp_path / "cache") == os.listdir(tmp_path / "tmp") == []
