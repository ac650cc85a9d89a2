"""What --checkpoint costs, and how soon a signal stops a run. Writes JSON, in about 40 minutes.

Needs yoke on PATH, NumPy, and 2 GB in TMPDIR.
"""

import json
import random
import shlex
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from recording import new_parser, positive, record

COMMANDS = [
    "modexp rows.txt",
    "paillier encrypt --key key.json values.npy",
    "stencil grid.npy --weights heat --steps 1500",
    "stencil grid.npy --weights heat --steps 12000",  # long enough for saves to fall due
    "fhe stencil --plan plan.json --key public.key grid.enc",
]

METHOD = (
    "Whole processes on the CPU workers, with default intervals between saves. Runs with and without --checkpoint take "
    "turns, in alternating order, and extra_percent is the median over the pairs. over_busy_percent is the same for "
    "each run's time over its workers' busy time, which cancels changes in the cores' speed, but would miss kernels "
    "that ran slower. saving_percent is the time in saves, by the report. stop_seconds is the longest of three times "
    "from SIGTERM to exit, at a quarter, a half and three quarters of a run."
)


def start(arguments: str, folder: Path) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(["yoke", *shlex.split(arguments), "-q"], cwd=folder, stderr=subprocess.DEVNULL)


def seconds_of(arguments: str, folder: Path) -> float:
    Path(folder, "out.npy").unlink(missing_ok=True)
    began = time.perf_counter()
    if start(arguments, folder).wait() != 0:
        raise RuntimeError(f"yoke {arguments} failed")
    return time.perf_counter() - began


def write_inputs(folder: Path) -> None:
    draw = random.Random(1).getrandbits
    with Path(folder, "rows.txt").open("w") as table:
        table.writelines(f"{draw(2047)} {draw(2048)} {draw(2048) | 1 << 2047 | 1}\n" for _ in range(8000))
    generator = np.random.default_rng(1)
    np.save(folder / "values.npy", generator.standard_normal(12000))
    np.save(folder / "grid.npy", generator.random((4096, 4096), np.float32))
    for arguments in (
        "paillier keygen --private key.json",
        "fhe plan --like grid.npy --weights heat --steps 4 --method mop -o plan.json",
        "fhe keygen --plan plan.json --secret secret.key --public public.key",
        "fhe encrypt --plan plan.json --key secret.key grid.npy -o grid.enc",
    ):
        seconds_of(arguments, folder)


def seconds_to_stop(arguments: str, folder: Path, after: float) -> float:
    with tempfile.TemporaryDirectory(dir=folder) as saved:
        process = start(f"{arguments} --checkpoint {shlex.quote(saved)}", folder)
        time.sleep(after)
        began = time.perf_counter()
        process.send_signal(signal.SIGTERM)
        if process.wait() not in (0, 75):
            raise RuntimeError(f"yoke {arguments} ended with {process.returncode}")
        return time.perf_counter() - began


def timed_report(arguments: str, folder: Path) -> dict[str, Any]:
    seconds = seconds_of(f"{arguments} --report report.json", folder)
    report = json.loads(Path(folder, "report.json").read_text())
    busy = sum(worker["busy_seconds"] for worker in report["workers"])
    return {"seconds": seconds, "over_busy": seconds / busy, **report["result"]}


def measure(command: str, folder: Path, rounds: int, least_seconds: int) -> dict[str, Any]:
    plain = f"{command} --devices cpu -o out.npy"
    saving = f"{plain} --checkpoint saved"
    times: list[float] = []
    extra, over_busy, shares, saves = [], [], [], []
    deadline = time.monotonic() + least_seconds
    while len(times) < rounds or time.monotonic() < deadline:
        order = (plain, saving) if len(times) % 2 else (saving, plain)
        runs = {each: timed_report(each, folder) for each in order}
        times.append(runs[plain]["seconds"])
        extra.append(round(100 * (runs[saving]["seconds"] / runs[plain]["seconds"] - 1), 1))
        over_busy.append(round(100 * (runs[saving]["over_busy"] / runs[plain]["over_busy"] - 1), 1))
        shares.append(100 * runs[saving]["checkpoint_seconds"] / runs[saving]["seconds"])
        saves.append(int(runs[saving]["checkpoint_saves"]))
    seconds = statistics.median(times)
    return {
        "command": command,
        "seconds": round(seconds, 2),
        "extra_percent": round(statistics.median(extra), 1),
        "pairs": extra,
        "over_busy_percent": round(statistics.median(over_busy), 1),
        "over_busy_pairs": over_busy,
        "saves": statistics.median(saves),
        "saving_percent": round(statistics.median(shares), 2),
        "stop_seconds": round(max(seconds_to_stop(plain, folder, seconds * k / 4) for k in (1, 2, 3)), 2),
    }


def main() -> None:
    parser = new_parser(__doc__)
    # On a shared host two equal runs differ by 10%, so it takes dozens of pairs to see a cost of 3%.
    parser.add_argument("--rounds", type=positive, default=25, help="pairs of runs of each command, at least")
    parser.add_argument("--seconds", type=positive, default=270, help="time spent on each command, at least")
    given = parser.parse_args()
    machine = json.loads(subprocess.check_output(["yoke", "devices", "--json"]))
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        rows = [measure(command, Path(folder), given.rounds, given.seconds) for command in COMMANDS]
    record({"hardware": {"cpu": machine["cpu"]["model"]}, "method": METHOD, "rows": rows}, given.output)


if __name__ == "__main__":
    main()
