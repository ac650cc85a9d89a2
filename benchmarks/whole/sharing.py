"""What a second side, or a second job, costs a whole command."""

import os
import random
import subprocess
import tempfile
from collections.abc import Iterator
from statistics import quantiles
from typing import Any
from unittest import mock

from .inputs import PAILLIER_KEY, PAILLIER_PUBLIC_KEY, RSA_KEY, Inputs
from .processes import Bench, median

Rows = Iterator[dict[str, Any]]
ONE_CORE = "--devices cpu --cpus 1"
WITH_POCL = "--devices cpu,opencl --cpus 1"


def compute_seconds(bench: Bench, arguments: str, **variables: str) -> float:
    with mock.patch.dict(os.environ, variables):
        bench.yoke(arguments)
    phases = bench.read("report.json")["phases"]
    return float(phases["compute"] + phases.get("exchange", 0))


def cold_cache(bench: Bench, _: Inputs, rounds: int) -> Rows:
    """Each workload at its default size, on one core and on that core beside PoCL, whose kernels are not compiled.
    Every run has an empty cache. Times are those of computing and exchanges."""
    listed = subprocess.check_output([bench.program, "run", "--list"], text=True)
    workloads = [name for line in listed.splitlines() if (name := line.split()[0]) != "pingpong"]
    for workload in ["pad"] if bench.is_quick else workloads:
        times: dict[str, list[float]] = {ONE_CORE: [], WITH_POCL: []}
        for devices in list(times) * rounds:
            with tempfile.TemporaryDirectory(dir=bench.folder) as cache:
                run = f"run {workload} {devices} --verify none"
                times[devices].append(compute_seconds(bench, run, YOKE_CACHE_DIR=cache))
        alone, both = map(median, times.values())
        yield {"workload": workload, "cpu_seconds": alone, "default_seconds": both, "ratio": round(both / alone, 2)}


def small_commands(bench: Bench, inputs: Inputs, rounds: int) -> Rows:
    """Whole processes beside the modelled GPU, which is no GPU, by default and with --devices cpu."""
    commands = {
        "modexp, 10 rows": f"modexp {inputs.powers(10)}",
        "paillier encrypt, 10 values": f"paillier encrypt --key {PAILLIER_PUBLIC_KEY} {inputs.reals(10)}",
        "paillier decrypt, 10 values": f"paillier decrypt --key {PAILLIER_KEY} {inputs.ciphertexts(10)}",
        "rsa sign, 10 numbers": f"rsa sign --key {RSA_KEY} --lines {inputs.rsa_numbers(10)}",
        "stencil, 256x256, 100 steps": f"stencil {inputs.reals(256, 256)} --weights heat --steps 100",
    }
    for name, command in commands.items():
        times: dict[str, list[float]] = {"cpu": [], "auto": []}
        for devices in list(times) * (4 * rounds + 1):
            times[devices].append(bench.yoke(f"{command} -o out/result --devices {devices}", modelled=True).seconds)
        alone, default = (median(seconds[1:]) for seconds in times.values())  # The first run fills the cache.
        yield {"command": name, "cpu_seconds": alone, "default_seconds": default, "ratio": round(default / alone, 2)}


def short_beside_long(bench: Bench, inputs: Inputs, rounds: int) -> Rows:
    """Lines of yoke mix on the CPUs, alone and together. The short line starts once a smaller modexp has ended, so
    that the long one is then under way. long_loss is the share by which the whole mix outlasts its parts in turn."""
    delay = f"modexp {inputs.powers(bench.size(200))} -o out/delay"
    long = f"modexp {inputs.powers(bench.size(8000))} -o out/long"
    # The short line overwrites what this one reads, and so waits for it.
    gate = "modexp out/delay --exponent 1 --modulus 3 -o out/gate"
    short = f"stencil {inputs.reals(*[bench.size(1024)] * 2)} --weights heat --steps 64 -o out/delay"
    mixes = {"short": [delay, gate, short], "long": [long], "both": [long, delay, gate, short]}
    lines: dict[str, list[list[dict[str, Any]]]] = {name: [] for name in mixes}
    for name in list(mixes) * rounds:
        (bench.folder / "jobs").write_text("\n".join(mixes[name]))
        bench.yoke("mix jobs")
        lines[name].append(bench.read("report.json")["lines"])
    whole = {
        name: median(max(line["start_seconds"] + line["seconds"] for line in run) for run in runs)
        for name, runs in lines.items()
    }
    yield {
        "short_alone_seconds": median(run[-1]["seconds"] for run in lines["short"]),
        "short_beside_seconds": median(run[-1]["seconds"] for run in lines["both"]),
        "mix_seconds": whole,
        "long_loss": round((whole["both"] - whole["short"]) / whole["long"] - 1, 3),
    }


def working_share(trace: dict[str, Any]) -> float:
    """The share of two workers' time, from the first chunk to the last, in which they computed and did not wait."""
    chunks, waits = ([each for each in trace["traceEvents"] if each.get("cat") == kind] for kind in ("chunk", "wait"))
    span = max(each["ts"] + each["dur"] for each in chunks) - min(each["ts"] for each in chunks)
    return float((sum(each["dur"] for each in chunks) - sum(each["dur"] for each in waits)) / (2 * span))


def uneven_table(bench: Bench, _: Inputs, rounds: int) -> Rows:
    """modexp at 1024 bits, with exponents four times as long in the first eighth of the rows, on one core and PoCL.
    The core has the portable path, so that sharing pays. Efficiency is the joint rate over the sum of the solo rates,
    as the median over rounds that run every case once. working_share, from the trace, is the share of the workers'
    time in which they computed, which changes in the cores' speed hardly move."""
    draw, count = random.Random(1).getrandbits, bench.size(1200)
    rows = (f"{draw(1023)},{draw(4096 if i < count // 8 else 1024)},{draw(1024) | 1 << 1023 | 1}" for i in range(count))
    (bench.folder / "uneven.txt").write_text("\n".join(rows))

    def seconds(options: str, remembers: str = "0") -> float:
        command = f"modexp uneven.txt -o out/result --trace out/trace {options}"
        return compute_seconds(bench, command, YOKE_CPU_PATH="portable", YOKE_REMEMBER_COSTS=remembers)

    on_pocl = f"{WITH_POCL} --partitioner static:0"
    seconds(on_pocl)  # compiles the kernels
    seconds(WITH_POCL, "1")
    cases = {"first": (WITH_POCL,), "remembered": (WITH_POCL, "1"), "hguided": (f"{WITH_POCL} --partitioner hguided",)}
    efficiencies: dict[str, list[float]] = {name: [] for name in cases}
    shares: dict[str, list[float]] = {name: [] for name in cases}
    for _round in range(3 * rounds):  # A core's speed can move by a third from one run to the next.
        rate = 1 / seconds(ONE_CORE) + 1 / seconds(on_pocl)
        for name, case in cases.items():
            efficiencies[name].append(1 / seconds(*case) / rate)
            shares[name].append(working_share(bench.read("out/trace")))
    yield {
        "rows": count,
        "efficiency": {name: median(values) for name, values in efficiencies.items()},
        "working_share": {name: median(values) for name, values in shares.items()},
        "quartiles": {name: [round(cut, 2) for cut in quantiles(values)] for name, values in efficiencies.items()},
    }


SECTIONS = {section.__name__: section for section in (cold_cache, small_commands, short_beside_long, uneven_table)}
