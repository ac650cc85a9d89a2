"""Whole commands on the CPUs, on a GPU and by default."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .inputs import PAILLIER_KEY, PAILLIER_PUBLIC_KEY, RSA_KEY, RSA_PUBLIC_KEY, Inputs
from .processes import Bench, median

METHOD = (
    "Whole processes on all allowed cores, start-up and the opening of the GPU included, with 2048-bit numbers and "
    "keys. In each round a command runs with --devices cpu, on the GPU alone and with the defaults, in an order that "
    "rotates. Times are medians over the rounds. The largest inputs are not run on the CPUs. over_best is the "
    "default's time over that of the faster side. same_bytes compares the outputs of all runs, and is null for a "
    "command whose output is random."
)


@dataclass
class Case:
    name: str
    arguments: str  # without -o
    items: int
    suffix: str = "txt"
    is_random: bool = False
    runs_on_cpus: bool = True


def modexp_cases(bench: Bench, inputs: Inputs) -> Iterator[Case]:
    for rows in 100, 50_000, 2_000_000:
        count = bench.size(rows)
        yield Case(f"modexp, {rows} rows", f"modexp {inputs.powers(count)}", count, runs_on_cpus=rows < 10**6)
    count = bench.size(1_000_000)
    yield Case("modexp --exponent 3", f"modexp --exponent 3 --public {inputs.bases_and_moduli(count)}", count)


def paillier_cases(bench: Bench, inputs: Inputs) -> Iterator[Case]:
    public = f"--key {PAILLIER_PUBLIC_KEY}"
    for values in 100, 100_000, 1_000_000:
        count, on_cpus = bench.size(values), values < 10**6
        encrypt = f"paillier encrypt {public} {inputs.reals(count)}"
        yield Case(f"paillier encrypt, {values} values", encrypt, count, "enc", is_random=True, runs_on_cpus=on_cpus)
        decrypt = f"paillier decrypt --key {PAILLIER_KEY} {inputs.ciphertexts(count)}"
        yield Case(f"paillier decrypt, {values} values", decrypt, count, "npy", runs_on_cpus=on_cpus)
    count, exact = bench.size(1_000_000), f"{public} --no-rerandomise"
    encrypted = inputs.ciphertexts(count)
    yield Case("paillier add", f"paillier add {exact} {encrypted} {encrypted}", count, "enc")
    bins = f"paillier bins {exact} --count 32 {encrypted} {inputs.bin_numbers(count, 8, 32)}"
    yield Case("paillier bins", bins, 8 * count, "enc")
    count = bench.size(100_000)
    matmul = f"paillier matmul {exact} {inputs.reals(32, count)} {inputs.ciphertexts(count)}"
    yield Case("paillier matmul", matmul, 32 * count, "enc")


def rsa_cases(bench: Bench, inputs: Inputs) -> Iterator[Case]:
    for numbers in 200_000, 4_000_000:
        count = bench.size(numbers)
        sign = f"rsa sign --key {RSA_KEY} --lines {inputs.rsa_numbers(count)}"
        yield Case(f"rsa sign, {numbers} numbers", sign, count, runs_on_cpus=numbers < 10**6)
    count, public = bench.size(1_000_000), f"--key {RSA_PUBLIC_KEY}"
    yield Case("rsa hash", f"rsa hash {public} {inputs.ids(count)}", count)
    blind = f"rsa blind {public} --raw --lines --state out/state {inputs.rsa_numbers(count)}"
    yield Case("rsa blind", blind, count, is_random=True)


def fhe_cases(bench: Bench, inputs: Inputs) -> Iterator[Case]:
    side = 32 if bench.is_quick else 4096
    grid = inputs.reals(side, side)
    plan = "--plan " + inputs.made_by(f"fhe plan --like {grid} --weights heat --steps 4", "plan.json")
    public = inputs.made_by(f"fhe keygen {plan} --secret fhe.secret --force", "fhe.public", "--public")
    encrypt = f"fhe encrypt {plan} --key fhe.secret {grid}"
    stencil = f"fhe stencil {plan} --key {public} {inputs.made_by(encrypt, 'grid.enc')}"
    decrypt = f"fhe decrypt {plan} --key fhe.secret {inputs.made_by(stencil, 'advanced.enc')}"
    yield Case("fhe encrypt", encrypt, side * side, "enc", is_random=True)
    yield Case("fhe stencil", stencil, side * side, "enc")
    yield Case("fhe decrypt", decrypt, side * side, "npy")


def stencil_cases(bench: Bench, inputs: Inputs) -> Iterator[Case]:
    for side, axes, steps in (256, 2, 100), (8192, 2, 1000), (8192, 2, 20_000), (400, 3, 500), (400, 3, 10_000):
        name = f"stencil, {'x'.join([str(side)] * axes)}, {steps} steps"
        on_cpus = steps <= 1000
        if bench.is_quick:
            side, steps = 16, 4
        stencil = f"stencil {inputs.reals(*[side] * axes)} --weights heat --steps {steps}"
        yield Case(name, stencil, side**axes * steps, "npy", runs_on_cpus=on_cpus)


JOBS = {
    "modexp": modexp_cases,
    "paillier": paillier_cases,
    "rsa": rsa_cases,
    "fhe": fhe_cases,
    "stencil": stencil_cases,
}


def measure(bench: Bench, case: Case, gpu: str, rounds: int) -> dict[str, Any]:
    sides = {"cpus": "cpu", "gpu": gpu, "default": "auto"}
    if not case.runs_on_cpus:
        del sides["cpus"]
    names, output = list(sides), f"out/result.{case.suffix}"
    times: dict[str, list[float]] = {name: [] for name in names}
    checksums = set()
    for turn in range(rounds):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            times[name].append(bench.yoke(f"{case.arguments} -o {output} --devices {sides[name]}").seconds)
            if not case.is_random:
                checksums.add(subprocess.check_output(["cksum", output], cwd=bench.folder))
    seconds = {name: median(times[name]) for name in names}
    best = min(seconds[name] for name in names if name != "default")
    return {
        "case": case.name,
        "command": f"yoke {case.arguments}",
        "items": case.items,
        "seconds": seconds,
        "over_best": round(seconds["default"] / best, 2),
        "same_bytes": None if case.is_random else len(checksums) == 1,
    }
