"""Whole commands on the CPUs, on a GPU and by default. Writes JSON, in 2 minutes a round on an H100 with 16 cores.

Needs a GPU, taskset, 8 GB in the directory for files, and: pip install numpy
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from recording import new_parser, positive, program_path, record
from whole import devices
from whole.inputs import Inputs
from whole.processes import Bench


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--program", type=program_path, default="yoke", help="the program to time")
    parser.add_argument("--directory", type=Path, help="where the files go, such as /dev/shm (default: TMPDIR)")
    parser.add_argument("--gpu", default="cuda:0", help="as --devices names it (default: cuda:0)")
    parser.add_argument("--jobs", nargs="+", choices=devices.JOBS, default=list(devices.JOBS))
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--quick", action="store_true", help="tiny inputs, whose figures mean nothing")
    given = parser.parse_args()

    machine = json.loads(subprocess.check_output([given.program, "devices", "--json"]))
    models = {f"{device['kind']}:{device['index']}": device["model"] for device in machine["devices"]}
    if given.gpu not in models:
        parser.error(f"there is no device {given.gpu}; this machine has {', '.join(models) or 'none'}")
    cores = sorted(os.sched_getaffinity(0))
    rows = []
    with tempfile.TemporaryDirectory(prefix="yoke-devices-", dir=given.directory) as folder:
        hardware = {
            "cpu": machine["cpu"]["model"],
            "cpu_path": machine["cpu"]["path"],
            "cores_used": len(cores),
            "gpu": models[given.gpu],
            "file_system": subprocess.check_output(["stat", "-f", "-c", "%T", folder], text=True).strip(),
        }
        bench = Bench(given.program, Path(folder).resolve(), cores, given.quick)
        inputs = Inputs(bench)
        for job in given.jobs:
            for case in devices.JOBS[job](bench, inputs):
                rows.append(devices.measure(bench, case, given.gpu, given.rounds))
                print(json.dumps(rows[-1]), file=sys.stderr)  # so that a later failure loses nothing
            inputs.clear()
    record({"hardware": hardware, "method": devices.METHOD, "rounds": given.rounds, "rows": rows}, given.output)


if __name__ == "__main__":
    main()
