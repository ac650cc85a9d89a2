"""The potential of two opposite charges in a grounded box, iterated until it settles. Writes poisson.npy."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import yoke


def charges(side: int) -> NDArray[np.float64]:
    """A positive disc and a negative bar, on the cells inside the unit square."""
    y, x = (np.indices((side, side)) + 1) / (side + 1)
    disc = np.hypot(y - 0.35, x - 0.3) < 0.08
    bar = (abs(y - 0.6) < 0.2) & (abs(x - 0.7) < 0.03)
    return np.select([disc, bar], [100.0, -100.0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=192)
    parser.add_argument("--until", type=float, default=1e-6)
    given = parser.parse_args()

    fields = {"u": 0, "f": charges(given.side), "h": 1 / (given.side + 1)}
    box = yoke.Stencil(Path(__file__).with_suffix(".txt"), fields)
    made = box.run(10**6, until=given.until)
    if not box.converged:
        raise SystemExit(f"it has not converged in {made} steps")
    np.save("poisson.npy", box["u"])
    print(f"it converged in {made} steps, to a potential from {box['u'].min():.3f} to {box['u'].max():.3f}")


if __name__ == "__main__":
    main()
