"""A few drops of one chemical grow into a maze in another. Writes gray_scott.npy."""

import argparse
from pathlib import Path

import numpy as np

import yoke


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=192)
    parser.add_argument("--steps", type=int, default=4000)
    given = parser.parse_args()

    v = np.zeros((given.side, given.side))
    for y, x in np.random.default_rng(1).integers(0, given.side - 8, (given.side // 16, 2)):
        v[y : y + 8, x : x + 8] = 0.25
    fields = {"u": 1 - 2 * v, "v": v, "feed": 0.037, "kill": 0.06}

    dish = yoke.Stencil(Path(__file__).with_suffix(".txt"), fields, "periodic")
    dish.run(given.steps)
    np.save("gray_scott.npy", dish["v"])
    print(f"after {dish.steps_made} steps, v covers {np.mean(dish['v'] > 0.15):.0%} of the dish")


if __name__ == "__main__":
    main()
