"""Runs the `sh` and `python` blocks of README.md and docs/*.md, each page in an empty directory of its own.

A page's `sh` blocks run in order in one shell, which stops at the first failure. Its `python` blocks run in one
interpreter, where the first of them stands. A comment on the line above a block may say:

    <!-- not run: REASON -->    the block is left out, and reported as skipped
    <!-- needs: PROGRAM -->     the same, but only where that program, or that path in the checkout, is absent
    <!-- file: NAME -->         the block, in any language, is saved under that name for the commands to use
"""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import MPIRUN_SETTINGS, PROGRAM, ROOT, needs_program

BLOCK = re.compile(
    r"^(?:[ ]*<!-- (?P<mark>not run|needs|file): (?P<detail>[^\n]+) -->\n)?"
    r"(?P<indent>[ ]*)```(?P<language>\w*)\n(?P<code>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)
LANGUAGES = {"sh": "sh", "bash": "sh", "python": "python"}
# What would change the machine, or queue a job on it.
OUTSIDE = re.compile(r"\b(sudo|apt(-get)? install|pip3? install|cmake --install|sbatch|srun|salloc)\b")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Block:
    line: int  # of its first line of code, from 1
    language: str | None  # None unless it is one to run
    code: str
    file: str | None
    skipped_because: str | None


def blocks_of(page):
    text = page.read_text()
    for found in BLOCK.finditer(text):
        code = re.sub(f"(?m)^{found['indent']}", "", found["code"])
        mark = {found["mark"]: found["detail"]}
        language = None if "file" in mark else LANGUAGES.get(found["language"])
        needed = [mark["needs"]] if "needs" in mark else re.findall(r"\bmpirun\b", code)
        absent = [f"needs {name}" for name in needed if not shutil.which(name) and not (ROOT / name).exists()]
        reason = f"not run: {mark['not run']}" if "not run" in mark else next(iter(absent), None)
        yield Block(text.count("\n", 0, found.start("code")) + 1, language, code, mark.get("file"), reason)


def runnable(page):
    return [block for block in blocks_of(page) if block.language and not block.skipped_because]


def laid_out(pieces):
    """Each piece at its own line, so that an error's line is the page's."""
    text = ""
    for line, code in sorted(pieces):
        text += "\n" * (line - 1 - text.count("\n")) + code
    return text


def prepare_checkout(folder):
    """Stands for a checkout that is built. Its scripts/run builds nothing."""
    for name in "examples", "platforms", "build/release":
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).symlink_to(ROOT / name)
    (folder / "scripts").mkdir()
    (folder / "scripts/run").write_text('#!/bin/sh\nexec yoke "${@:-demo}"\n')
    (folder / "scripts/run").chmod(0o755)


def run_page(page, scratch):
    """The exit status, and all that it printed."""
    for block in runnable(page):
        if found := OUTSIDE.search(re.sub(r"#.*", "", block.code)):
            pytest.fail(f"{page.name}:{block.line}: `{found[0]}` is not for a test; mark the block as not run")
    folder = scratch / "work"
    folder.mkdir()
    prepare_checkout(folder)
    for block in blocks_of(page):
        if block.file:
            (folder / block.file).write_text(block.code)
    shell, python = ([(b.line, b.code) for b in runnable(page) if b.language == name] for name in ("sh", "python"))
    if python:
        (scratch / "page.py").write_text(laid_out(python))
        shell.append((python[0][0], shlex.join([sys.executable, str(scratch / "page.py")]) + "\n"))
    trap = f"""trap 'echo "{page.name}:$LINENO: failed: $BASH_COMMAND" >&2' ERR\n"""
    (scratch / "page.sh").write_text(laid_out([(1, trap), *shell]))

    defaults = {"YOKE_CACHE_DIR": str(ROOT / "build/test-cache")}
    settings = {
        "PATH": os.pathsep.join([str(Path(PROGRAM).parent), str(Path(sys.executable).parent), os.environ["PATH"]]),
        **MPIRUN_SETTINGS,
    }
    with (scratch / "output").open("w") as output:
        process = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", scratch / "page.sh"],
            cwd=folder,
            env=defaults | os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        process.wait(timeout=120)
    except subprocess.TimeoutExpired:
        pytest.fail(f"{page.name} took over two minutes:\n{(scratch / 'output').read_text(errors='replace')[-4000:]}")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, (scratch / "output").read_text(errors="replace")


def cases():
    for page in PAGES:
        if runnable(page):
            yield pytest.param(page, id=page.name)
        for block in blocks_of(page):
            if block.language and block.skipped_because:
                place = f"{page.name}:{block.line}"
                yield pytest.param(page, id=place, marks=pytest.mark.skip(f"{place}: {block.skipped_because}"))


@needs_program
@pytest.mark.parametrize("page", list(cases()))
def test_the_pages_commands_run(page, tmp_path):
    status, output = run_page(page, tmp_path)
    assert status == 0, output[-4000:]


@needs_program
def test_blocks_run_in_order_and_a_failure_names_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A page\n<!-- file: given -->\n```text\n4\n```\n"
        "```python\nopen('made', 'w').write(open('given').read() * 2)\n```\n"
        "<!-- not run: it would fail -->\n```sh\nfalse\n```\n"
        "- Indented:\n  ```sh\n  yoke modexp -q made --exponent 2 --modulus 9\n"
        "  yoke modexp absent | cat\n  echo on\n  ```\n"
    )
    status, output = run_page(page, tmp_path)
    assert status == 2
    assert output.startswith("7\n7\n")
    assert output.splitlines()[-1].startswith("page.md:16: failed")


def test_a_page_that_would_install_is_refused_before_it_starts(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```sh\necho pip install\n```\n")
    with pytest.raises(pytest.fail.Exception, match="mark the block as not run"):
        run_page(page, tmp_path)
    assert not (tmp_path / "work").exists()
