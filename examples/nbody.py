"""Gravity among N bodies, on every CPU core and GPU at once. The bodies stay on the workers from step to step."""

import argparse

import numpy as np

import yoke

# Each body reads all positions, and writes only its own velocity and position. yoke sees that from the indices.
step = yoke.kernel(
    "int n, double dt, const double* mass, const double* position, double* velocity, double* moved",
    """
    double ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        double dx = position[3*j] - position[3*i];
        double dy = position[3*j + 1] - position[3*i + 1];
        double dz = position[3*j + 2] - position[3*i + 2];
        double squared = dx*dx + dy*dy + dz*dz + SOFTENING;
        double pull = mass[j] / (squared * sqrt(squared));
        ax += pull * dx, ay += pull * dy, az += pull * dz;
    }
    velocity[3*i] += dt * ax, velocity[3*i + 1] += dt * ay, velocity[3*i + 2] += dt * az;
    for (int k = 0; k < 3; k++) moved[3*i + k] = position[3*i + k] + dt * velocity[3*i + k];
    """,
    name="nbody",
    constants={"SOFTENING": 1e-3},
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", type=int, default=4096)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("-o", "--output", help="a .npy file for the last positions")
    given = parser.parse_args()

    n = given.bodies
    position = yoke.array(np.random.default_rng(1).normal(size=(n, 3)))
    mass, velocity, moved = yoke.array(np.full(n, 1 / n)), yoke.array(np.zeros((n, 3))), yoke.array(np.zeros((n, 3)))
    with yoke.Session() as session:  # YOKE_DEVICES and YOKE_PARTITIONER steer it.
        for _ in range(given.steps):
            step(n, 0.01, mass, position, velocity, moved)
            position, moved = moved, position
    print(session.summary())
    if given.output:
        np.save(given.output, np.asarray(position))


if __name__ == "__main__":
    main()
