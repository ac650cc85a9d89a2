"""The default beside a cold device and a modelled GPU, and one job beside another. Writes JSON, in 8 minutes.

Needs two cores, taskset, PoCL, the CUDA stand-in that is built with the tests, and: pip install numpy
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from recording import new_parser, positive, program_path, record
from whole.inputs import Inputs
from whole.processes import STAND_IN, Bench
from whole.sharing import SECTIONS


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--program", type=program_path, default="yoke", help="the program to time")
    parser.add_argument("--stand-in", type=Path, default=STAND_IN, help="the directory of the CUDA stand-in")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--rounds", type=positive, default=7)
    parser.add_argument("--quick", action="store_true", help="tiny inputs, whose figures mean nothing")
    given = parser.parse_args()
    if "small_commands" in given.sections and not (given.stand_in / "libcuda.so.1").exists():
        parser.error(f"{given.stand_in} has no CUDA stand-in; build the tests, or leave small_commands out")

    cpu = json.loads(subprocess.check_output([given.program, "devices", "--json"]))["cpu"]
    cores = sorted(os.sched_getaffinity(0))[:2]
    result: dict[str, Any] = {
        "hardware": {"cpu": cpu["model"], "cpu_path": cpu["path"], "cores_used": len(cores)},
        "rounds": given.rounds,
    }
    with tempfile.TemporaryDirectory(prefix="yoke-sharing-") as folder:
        os.environ["YOKE_CACHE_DIR"] = f"{folder}/cache"
        bench = Bench(given.program, Path(folder).resolve(), cores, given.quick, given.stand_in.resolve())
        inputs = Inputs(bench)
        for name in given.sections:
            result[name] = {"method": " ".join(str(SECTIONS[name].__doc__).split()), "rows": []}
            for row in SECTIONS[name](bench, inputs, given.rounds):
                print(json.dumps(row), file=sys.stderr)  # so that a later failure loses nothing
                result[name]["rows"].append(row)
    record(result, given.output)


if __name__ == "__main__":
    main()
