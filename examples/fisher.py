"""Fisher's equation on an encrypted grid: a population spreads from a spot, and grows towards 1.

Each step squares the cells, which uses up modulus, so the run is planned as rounds. Between two of them the client
decrypts the server's result and encrypts it afresh. It never computes a step.
"""

import argparse

import numpy as np

import yoke
from yoke import fhe

RATE = 0.25
WEIGHTS = "heat:0.15"
TOLERANCE = 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--side", type=int, default=64)
    parser.add_argument("--steps", type=int, default=16)
    given = parser.parse_args()

    y, x = np.indices((given.side, given.side)) - given.side / 2
    start = 0.5 * np.exp(-(x * x + y * y) / 8)
    plan = fhe.plan(start, WEIGHTS, given.steps, "periodic", reaction=RATE, tolerance=TOLERANCE, round_steps=2)
    print(plan)

    public, secret = fhe.keygen(plan)
    grid = fhe.encrypt(plan, secret, start)
    for done in range(plan.rounds):
        if done:
            grid = fhe.refresh(plan, secret, grid)  # the client
        grid = fhe.stencil(plan, public, grid)  # the server
    result = fhe.decrypt(plan, secret, grid)

    expected = start
    for _ in range(given.steps):
        expected = yoke.stencil(expected, WEIGHTS, boundary="periodic") + RATE * expected * (1 - expected)
    error = np.abs(result - expected).max()
    print(f"the population grew from {start.sum():.2f} to {result.sum():.2f}")
    if error > TOLERANCE:
        raise SystemExit(f"the largest error is {error:.2g}, past the tolerance")
    print(f"the largest error is {error:.2g}, within the tolerance")


if __name__ == "__main__":
    main()
