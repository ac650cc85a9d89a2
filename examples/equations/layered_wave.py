"""A pulse spreads through three layers, and is reflected and bent where they meet. Writes layered_wave.npy."""

import argparse
from pathlib import Path

import numpy as np

import yoke


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=192)
    side = parser.parse_args().side

    y, x = np.indices((side, side))
    speed = np.select([y < 0.42 * side, y < 0.6 * side + 0.1 * x], [0.22, 0.38], 0.55)
    source = np.exp(-((y - 0.3 * side) ** 2 + (x - 0.5 * side) ** 2) / 4)
    fields = {"u": 0, "old": 0, "speed": speed, "source": source, "duration": 60}

    wave = yoke.Stencil(Path(__file__).with_suffix(".txt"), fields, "reflect", dtype=np.float32)
    wave.run(3 * side // 2)
    np.save("layered_wave.npy", wave["u"])
    print(f"after {wave.steps_made} steps, the highest pressure is {wave['u'].max():.3f}")


if __name__ == "__main__":
    main()
