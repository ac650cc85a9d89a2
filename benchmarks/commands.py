"""Whole commands and calls: on one core and two, beside peers, and beside a modelled GPU. Writes JSON, in 3 minutes.

Needs two cores, taskset and openssl, 4 GB in the directory for files, the yoke module, and: pip install phe gmpy2
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from recording import new_parser, positive, program_path, record, versions
from whole import model, peers, scaling
from whole.inputs import Inputs
from whole.processes import STAND_IN, Bench

SECTIONS = {"scaling": scaling, "peers": peers, "modelled": model}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument(
        "--program",
        type=program_path,
        default="yoke",
        help="the program to time; calls always use Python's yoke module",
    )
    parser.add_argument("--directory", type=Path, help="where the files go, such as /dev/shm (default: TMPDIR)")
    parser.add_argument("--stand-in", type=Path, default=STAND_IN, help="the directory of the CUDA stand-in")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--rounds", type=positive, help="default: 5 for scaling, and 3 for the other sections")
    parser.add_argument("--quick", action="store_true", help="one round on tiny inputs, whose figures mean nothing")
    given = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        parser.error("it needs two cores")
    if "modelled" in given.sections and not (given.stand_in / "libcuda.so.1").exists():
        parser.error(f"{given.stand_in} has no CUDA stand-in; build the tests, or leave modelled out of --sections")

    machine = json.loads(subprocess.check_output([given.program, "devices", "--json"]))
    with tempfile.TemporaryDirectory(prefix="yoke-commands-", dir=given.directory) as folder:
        bench = Bench(given.program, Path(folder).resolve(), cores, given.quick, given.stand_in.resolve())
        inputs = Inputs(bench)
        result: dict[str, Any] = {
            "hardware": {
                "cpu": machine["cpu"]["model"],
                "cpu_path": machine["cpu"]["path"],
                "cores_used": len(cores),
                "file_system": subprocess.check_output(["stat", "-f", "-c", "%T", folder], text=True).strip(),
            },
            "software": versions("numpy", "phe", "gmpy2")
            | {"openssl": subprocess.check_output(["openssl", "version"], text=True).strip()},
        }
        for name in given.sections:
            section = SECTIONS[name]
            rows = []
            for row in section.rows(bench, inputs, given.rounds or (1 if given.quick else section.ROUNDS)):
                print(json.dumps(row), file=sys.stderr)  # so that a later failure loses nothing
                rows.append(row)
            result[name] = {"method": section.METHOD, "rows": rows}
            inputs.clear()
    record(result, given.output)


if __name__ == "__main__":
    main()
