"""The command line and the JSON that the benchmarks have in common."""

import argparse
import importlib.metadata
import json
import platform
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, help="default: standard output")
    return parser


def program_path(name: str) -> Path:
    """Finds a program as a shell would. The path is absolute, since benchmarks run it in other directories."""
    found = shutil.which(name)
    if found is None:
        raise argparse.ArgumentTypeError(f"there is no program {name}")
    return Path(found).resolve()


def positive(text: str) -> int:
    """An argument's type."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return int(text)


def versions(*packages: str) -> dict[str, str]:
    return {"python": platform.python_version()} | {name: importlib.metadata.version(name) for name in packages}


def record(result: dict[str, Any], output: Path | None) -> None:
    """Writes it after the schema and the command."""
    text = json.dumps({"schema": 1, "command": shlex.join(["python", *sys.argv])} | result, indent=2) + "\n"
    (output.write_text if output else sys.stdout.write)(text)
