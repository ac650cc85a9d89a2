"""Encrypted heat and CKKS's operations on one core, beside Microsoft SEAL. Writes JSON, in about three minutes.

Needs yoke, the yoke program, and: pip install seal-python
"""

import functools
import itertools
import json
import os
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import seal
from numpy.typing import NDArray
from recording import new_parser, positive, record, versions

import yoke
from yoke import ckks, fhe

Grid = NDArray[np.float64]
Offset = tuple[int, int]
Weights = dict[Offset, int]
SIDE, STEPS, TOLERANCE, BATCH = 512, 4, 1e-6, 64
HEAT: Weights = {(0, 0): 6, (-1, 0): 1, (1, 0): 1, (0, -1): 1, (0, 1): 1}
TINY_DEGREE = 16

METHOD = (
    f"{STEPS} steps of heat (6,1,1,1,1)/10 on {SIDE}x{SIDE} with a zero boundary, on one core. Both servers start from "
    f"ciphertexts in memory, and every result is decrypted and must be within {TOLERANCE}. The libraries take turns "
    f"in each round, and figures are medians over rounds. From SEAL's times, those of the same calls at degree "
    f"{TINY_DEGREE} are taken off, which removes Python and the binding. 'plain' is SEAL at degree 8192 with a product "
    "for each weight. 'tuned' is the best that we found for it: two cells in each complex slot, degree 4096 where the "
    "modulus allows, one product for all equal weights, and none for a weight of 1. mop and mfp have whole weights and "
    "one 60-bit prime in SEAL; auto is compared with MOP that rescales at every step. yoke_ms is server_ms of `yoke "
    "bench fhe-stencil`; whole_call_ms also checks, expands, rearranges and writes the files' bytes. Operations are "
    f"per ciphertext in batches of {BATCH} at degree 8192 with 140 bits of data modulus, and yoke's include its "
    "binding."
)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Seal:
    def __init__(self, degree: int, bits: list[int]) -> None:
        parms = seal.EncryptionParameters(seal.scheme_type.ckks)
        parms.set_poly_modulus_degree(degree)
        parms.set_coeff_modulus(seal.CoeffModulus.Create(degree, bits))
        level = seal.sec_level_type.none if degree == TINY_DEGREE else seal.sec_level_type.tc128
        self.context = seal.SEALContext(parms, True, level)
        self.keys = seal.KeyGenerator(self.context)
        self.encoder = seal.CKKSEncoder(self.context)
        self.encryptor = seal.Encryptor(self.context, self.keys.create_public_key(), self.keys.secret_key())
        self.decryptor = seal.Decryptor(self.context, self.keys.secret_key())
        self.evaluator = seal.Evaluator(self.context)


def reach(cells: set[Offset], weights: Weights) -> set[Offset]:
    return {(y + dy, x + dx) for y, x in cells for dy, dx in weights}


def composed() -> Weights:
    weights: Weights = {(0, 0): 1}
    for _ in range(STEPS):
        after: Weights = defaultdict(int)
        for ((y, x), a), ((dy, dx), b) in itertools.product(weights.items(), HEAT.items()):
            after[y + dy, x + dx] += a * b
        weights = after
    return weights


@dataclass
class SealServer:
    """MOP or MFP, on the grid's odd reflection. A tiny one makes the same calls on next to no data."""

    method: str
    tuned: bool
    grid: Grid
    is_tiny: bool = False

    def __post_init__(self) -> None:
        self.rescales = self.method == "rescaling"
        degree = 4096 if self.tuned and not self.rescales else 8192
        self.slots, self.lanes = degree // 2, degree if self.tuned else degree // 2
        self.core = (1, 1) if self.method == "mfp" else (8, SIDE * SIDE // self.lanes // 8)
        self.weights = composed() if self.method == "mfp" else HEAT
        self.needed = [set(itertools.product(range(self.core[0]), range(self.core[1])))]
        for _ in range(1 if self.method == "mfp" else STEPS):
            self.needed.insert(0, reach(self.needed[0], self.weights))
        self.seal = Seal(TINY_DEGREE if self.is_tiny else degree, [41, *[35] * 4, 37] if self.rescales else [60, 49])
        mirrored = np.pad(np.pad(self.grid, 1), STEPS - 1, mode="reflect", reflect_type="odd")
        self.tiles: list[dict[Offset, Any]] = [{} for _ in range(SIDE * SIDE // len(self.needed[-1]) // self.lanes)]
        for y, x in self.needed[0]:
            lanes = mirrored[STEPS + y :, STEPS + x :][:: self.core[0], :: self.core[1]]
            lanes = lanes[: SIDE // self.core[0], : SIDE // self.core[1]].reshape(-1, self.lanes)
            for tile, values in zip(self.tiles, lanes, strict=True):
                slots = values[: self.slots] + (1j * values[self.slots :] if self.tuned else 0j)
                plain = self.seal.encoder.encode_complex(slots[: 1 if self.is_tiny else None], 2.0**35)
                tile[y, x] = self.seal.encryptor.encrypt_symmetric(plain)
        self.factors: dict[tuple[int, int], Any] = {}

    def factor(self, weight: int, like: Any) -> Any:
        key = weight, like.coeff_modulus_size()
        if key not in self.factors:
            value, scale = (weight / 10, 2.0**35) if self.rescales else (float(weight), 1.0)
            self.factors[key] = self.seal.encoder.encode(value, scale)
            self.seal.evaluator.mod_switch_to_inplace(self.factors[key], like.parms_id())
        return self.factors[key]

    def weighted_sum(self, groups: list[tuple[int, list[Any]]]) -> Any:
        evaluator, total = self.seal.evaluator, None
        for weight, cells in groups:
            if self.tuned and weight == 1 and not self.rescales and total is not None:
                for cell in cells:
                    evaluator.add_inplace(total, cell)
                continue
            if len(cells) == 1:
                term = evaluator.multiply_plain(cells[0], self.factor(weight, cells[0]))
            else:
                term = evaluator.add_many(cells)
                evaluator.multiply_plain_inplace(term, self.factor(weight, term))
            if total is None:
                total = term
            else:
                evaluator.add_inplace(total, term)
        if self.rescales:
            evaluator.rescale_to_next_inplace(total)
        return total

    def run(self) -> list[dict[Offset, Any]]:
        by_weight = sorted(self.weights, key=lambda offset: -self.weights[offset])
        groups = [list(same) for _, same in itertools.groupby(by_weight, self.weights.get if self.tuned else None)]
        results = []
        for tile in self.tiles:
            for cells in self.needed[1:]:
                tile = {
                    (y, x): self.weighted_sum(
                        [(self.weights[group[0]], [tile[y + dy, x + dx] for dy, dx in group]) for group in groups]
                    )
                    for y, x in sorted(cells)
                }
            results.append(tile)
        return results

    def result(self) -> Grid:
        grid, tiles = np.empty_like(self.grid), self.run()
        for y, x in self.needed[-1]:
            slots = [self.seal.encoder.decode_complex(self.seal.decryptor.decrypt(tile[y, x])) for tile in tiles]
            part = grid[y :: self.core[0], x :: self.core[1]]
            part[...] = np.array([np.concatenate([z.real, z.imag])[: self.lanes] for z in slots]).reshape(part.shape)
        return grid if self.rescales else grid / 10**STEPS


def checked_error(result: Grid, expected: Grid, who: str) -> float:
    error = float(np.abs(result - expected).max())
    if not error <= TOLERANCE:
        raise SystemExit(f"{who} is off by {error}")
    return float(f"{error:.1e}")


def medians(times: list[dict[str, float]], ratios: dict[str, tuple[str, str]]) -> dict[str, float]:
    figures = {f"{name}_ms": round(1e3 * statistics.median(each[name] for each in times), 3) for name in times[0]}
    for name, (theirs, ours) in ratios.items():
        figures[name] = round(statistics.median(each[theirs] / each[ours] for each in times), 2)
    return figures


def measure_server(method: Any, grid: Grid, program: str, rounds: int) -> dict[str, Any]:
    expected = np.asarray(yoke.stencil(grid, "heat", STEPS), np.float64)
    plan = fhe.plan(grid, "heat", STEPS, method=method, tolerance=TOLERANCE)
    public, secret = fhe.keygen(plan)
    encrypted = fhe.encrypt(plan, secret, grid)
    errors = {"yoke": checked_error(fhe.decrypt(plan, secret, fhe.stencil(plan, public, encrypted)), expected, "yoke")}
    peers = {}
    for name in "plain", "tuned":
        make = functools.partial(SealServer, "rescaling" if method == "auto" else method, name == "tuned", grid)
        peers[f"seal_{name}"] = make(), make(is_tiny=True)
    errors |= {name: checked_error(peer.result(), expected, name) for name, (peer, _) in peers.items()}

    times = []
    command = [program, "bench", "fhe-stencil", "--json", "--devices=cpu", "--cpus=1", f"--method={method}"]
    for _ in range(rounds):
        bench = json.loads(subprocess.check_output(command))["workloads"]["fhe-stencil"]
        row = bench["rows"][0]
        seconds = {
            "yoke": row["server_ms"] / 1e3,
            "whole_call": seconds_of(lambda: fhe.stencil(plan, public, encrypted)),
        }
        for name, (peer, tiny) in peers.items():
            seconds[name] = statistics.median(seconds_of(peer.run) for _ in range(3)) - seconds_of(tiny.run)
        times.append(seconds)
    return {
        "method": method,
        "cpu_path": bench["software"]["ckks_cpu_path"],
        **medians(times, {f"against_{name}": (name, "yoke") for name in peers}),
        "seeded_input_over_grid": round(len(encrypted.to_bytes()) / grid.nbytes, 2),
        "errors": errors,
    }


def seal_operations(degree: int, values: Grid) -> dict[str, Callable[[], object]]:
    peer = Seal(degree, [60, 40, 40, 60])
    rows, relin = np.ascontiguousarray(values[:, : degree // 2]), peer.keys.create_relin_keys()

    def encrypt(method: Callable[[Any], Any]) -> list[Any]:
        return [method(peer.encoder.encode(row, 2.0**40)) for row in rows]

    first, second = (encrypt(peer.encryptor.encrypt_symmetric) for _ in range(2))

    def multiply() -> None:
        for a, b in zip(first, second, strict=True):
            peer.evaluator.relinearize_inplace(peer.evaluator.multiply(a, b), relin)

    return {
        "encode and encrypt, secret key": lambda: encrypt(peer.encryptor.encrypt_symmetric),
        "encode and encrypt, public key": lambda: encrypt(peer.encryptor.encrypt),
        "multiply and relinearize": multiply,
    }


def yoke_operations(bits: list[int], values: Grid) -> list[Callable[[], object]]:
    ours = ckks.Evaluator(ckks.Parameters(8192, bits))
    secret = ours.secret_key()
    public, relin = ours.public_key(secret), ours.relin_key(secret)
    first, second = (ours.encrypt(values, secret, 2.0**40) for _ in range(2))
    if np.abs(ours.decrypt(ours.multiply(first, second, relin), secret) - values**2).max() > TOLERANCE:
        raise SystemExit("yoke's product is wrong")
    return [
        lambda: ours.encrypt(values, secret, 2.0**40),
        lambda: ours.encrypt(values, public, 2.0**40),
        lambda: ours.multiply(first, second, relin),
    ]


def measure_operations(values: Grid, rounds: int) -> list[dict[str, Any]]:
    theirs, tiny = seal_operations(8192, values), seal_operations(TINY_DEGREE, values)
    ours = {
        "same_primes": yoke_operations([60, 40, 40, 60], values),
        "narrow_primes": yoke_operations([28] * 5 + [30], values),
    }
    rows = []
    for index, operation in enumerate(theirs):
        times = [
            {"seal": (seconds_of(theirs[operation]) - seconds_of(tiny[operation])) / BATCH}
            | {name: seconds_of(calls[index]) / BATCH for name, calls in ours.items()}
            for _ in range(3 * rounds)
        ]
        rows.append(
            {"operation": operation, **medians(times, {f"{name}_against_seal": ("seal", name) for name in ours})}
        )
    return rows


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--program", default="build/release/bin/yoke", help="the yoke program")
    parser.add_argument("--seal", help="names a build of SEAL's binding that is on PYTHONPATH, in place of pip's")
    parser.add_argument("--rounds", type=positive, default=5)
    given = parser.parse_args()

    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    yoke.configure(devices="cpu", cpus=1)
    random = np.random.default_rng(1)
    grid = random.uniform(-1, 1, (SIDE, SIDE))
    cpu = yoke.devices()["cpu"]
    result = {
        "version": yoke.__version__,
        "hardware": {"cpu": cpu["model"], "cores_used": 1},
        "software": versions() | {"seal-python": given.seal} if given.seal else versions("seal-python"),
        "method": METHOD,
        "servers": [measure_server(method, grid, given.program, given.rounds) for method in ("mop", "mfp", "auto")],
        "operations": measure_operations(random.uniform(-1, 1, (BATCH, 4096)), given.rounds),
    }
    record(result, given.output)


if __name__ == "__main__":
    main()
