"""yoke.fhe against SciPy."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

from support import ROOT, run_python
from yoke import fhe


def in_the_clear(grid, weights, steps, boundary, coefficients=None, reaction=0):
    def correlate(cells, kernel):
        return ndimage.correlate(cells, kernel, mode="grid-wrap" if boundary == "periodic" else "constant")

    inner = tuple(slice(side // 2, max(n - side // 2, 0)) for side, n in zip(weights.shape, grid.shape, strict=True))
    for _ in range(steps):
        if coefficients is not None and coefficients.ndim > grid.ndim:
            units = np.eye(weights.size).reshape(-1, *weights.shape)
            fields = coefficients.reshape(-1, *grid.shape)
            new = sum(field * correlate(grid, unit * weights) for unit, field in zip(units, fields, strict=True))
        else:
            new = correlate(grid, weights) * (1 if coefficients is None else coefficients)
        new = new + reaction * grid * (1 - grid)
        grid = grid.copy()
        changed = inner if boundary == "fixed" else ...
        grid[changed] = new[changed]
    return grid


def through_a_server(plan, grid, coefficients=None, *, public_key=False):
    public, secret = fhe.keygen(plan)
    key = public if public_key else secret
    if plan.problem["encrypts_coefficients"]:
        coefficients = fhe.encrypt_coefficients(plan, key, coefficients)
    data = fhe.stencil(plan, public, fhe.encrypt(plan, key, grid), coefficients=coefficients)
    for _ in range(plan.rounds - 1):
        data = fhe.stencil(plan, public, fhe.refresh(plan, secret, data), coefficients=coefficients)
    return fhe.decrypt(plan, secret, data)


def random_weights(random, axes):
    """Of any sign and radius, mostly sparse; sometimes symmetric, and sometimes in tenths."""
    shape = random.choice([1, 3, 3, 3, 5, 9] if axes == 1 else [1, 3, 3, 3, 5] if axes == 2 else [1, 3, 3], axes)
    weights = random.normal(size=shape) * (random.random(shape) < 4 / shape.prod())
    if random.random() < 0.4:
        for axis in range(axes):
            weights = weights + np.flip(weights, axis)
    weights *= random.choice([0.5, 1, 1, 2]) / (np.abs(weights).sum() or 1)
    return weights.round(1) if random.random() < 0.4 else weights


@pytest.mark.parametrize("seed", range(72))
def test_the_error_never_passes_the_prediction(seed):
    random = np.random.default_rng(seed)
    axes, boundary = 1 + seed % 3, ("zero", "periodic", "fixed")[seed // 3 % 3]
    kind = ("none", "none", "none", "cell", "weight", "reaction", "none", "hidden")[seed // 9 % 8]
    shape = random.integers(1, [9000, 110, 20][axes - 1] if kind == "none" else 12, axes)
    weights = random_weights(random, axes)
    # Cells at the ends of the range give the largest errors.
    grid = random.choice([-1.0, 1.0, 1.0, random.random()], shape) * random.choice([1, 1, 0.01, 64])
    options, coefficients = {}, None
    if kind == "reaction":
        grid, weights = np.abs(grid) / np.abs(grid).max(), 0.5 * np.abs(weights) / (np.abs(weights).sum() or 1)
        weights.flat[weights.size // 2] += 0.5
        options["reaction"] = random.uniform(0.01, 0.5)
    elif kind != "none":
        per_weight = kind == "weight" or (kind == "hidden" and seed % 2)
        coefficients = random.uniform(-1.2, 1.2, (*weights.shape, *shape) if per_weight else shape)
    methods = ["auto"] if kind in ("reaction", "hidden") else ["auto", "mop", "mfp"]
    is_cheap = kind == "none" and boundary == "periodic" and axes < 3
    steps, tolerance = random.integers(1, 8 if is_cheap else 4), 10.0 ** -random.integers(2, 8)
    plan = fhe.plan(
        grid,
        weights,
        steps,
        boundary,
        method=random.choice(methods),
        tolerance=tolerance,
        coefficients=coefficients,
        encrypt_coefficients=kind == "hidden",
        round_steps=random.choice([None, 2]) if is_cheap or axes == 1 else 2,
        **options,
    )
    result = through_a_server(plan, grid, coefficients, public_key=random.random() < 0.6)
    error = np.abs(result - in_the_clear(grid, weights, steps, boundary, coefficients, **options)).max()
    assert error <= plan.error <= tolerance, plan.to_json()


@pytest.mark.parametrize(("shape", "steps"), [((512, 512), 40), ((5, 3), 40), ((30, 40, 50), 6), ((300,), 3000)])
def test_auto_takes_many_steps_of_heat_in_one_product(shape, steps, random):
    weights = np.zeros([3] * len(shape))
    weights[ndimage.generate_binary_structure(len(shape), 1)] = 0.1
    weights.flat[weights.size // 2] = 1 - 0.2 * len(shape)
    grid = random.random(shape)
    plan = fhe.plan(grid, "heat", steps)
    assert (plan.design["method"], plan.rounds) == ("packed", 1)
    assert np.abs(through_a_server(plan, grid) - in_the_clear(grid, weights, steps, "zero")).max() <= plan.error <= 1e-6


@pytest.mark.parametrize("seed", range(18))
def test_by_default_the_error_is_far_below_a_tiny_result(seed):
    random = np.random.default_rng(seed)
    cells, weight, factor = np.roll([10.0 ** -random.integers(3, 41), 1, 1], seed % 3)
    boundary = ("zero", "periodic", "fixed")[seed // 3 % 3]
    grid, weights = random.uniform(0.5, 1, 40) * cells, random.dirichlet([5, 5, 5]) * weight
    coefficients = None if factor == 1 else random.uniform(0.8, 1, 40) * factor
    plan = fhe.plan(grid, weights, 2, boundary, coefficients=coefficients, method=random.choice(["auto", "mop", "mfp"]))
    # SciPy takes a weight below 2^-52 for zero.
    expected = in_the_clear(grid, weights / weight, 2, boundary, np.full(40, weight) if factor == 1 else coefficients)
    error = np.abs(through_a_server(plan, grid, coefficients, public_key=seed % 2) - expected).max()
    assert error <= plan.error < 1e-5 * expected.max(), plan.to_json()


def test_a_plan_for_ordinary_cells_refuses_a_tiny_grid_but_not_a_tiny_tile():
    plan = fhe.plan(None, "heat", shape=[9000])
    grid = np.full(9000, 1e-9)
    with pytest.raises(ValueError, match="would be lost"):
        through_a_server(plan, grid)
    grid[-1] = 1
    assert through_a_server(plan, grid)[-2:] == pytest.approx([0.1, 0.8], abs=1e-6)


def test_everything_can_be_saved_streamed_and_pickled(random, tmp_path):
    grid = np.asfortranarray(random.integers(-9, 9, (40, 30)))
    fhe.plan(None, [[1, 0, -1]], shape=(40, 30), range=9).save(tmp_path / "plan")
    plan = fhe.Plan.load(tmp_path / "plan")
    for key, name in zip(fhe.keygen(plan), ("public", "secret"), strict=True):
        key.save(tmp_path / name)
    secret, public = fhe.SecretKey.load(plan, tmp_path / "secret"), fhe.PublicKey.load(plan, tmp_path / "public")
    fhe.encrypt(plan, secret, grid, out=tmp_path / "in").save(tmp_path / "copy")
    assert 0 < (tmp_path / "copy").stat().st_size - plan.predicted["seeded_input_bytes"] < 1000
    result = fhe.stencil(*pickle.loads(pickle.dumps((plan, public, fhe.Encrypted.load(tmp_path / "copy")))))
    expected = in_the_clear(grid.astype(float), np.array([[1.0, 0, -1]]), 1, "zero")
    assert fhe.decrypt(plan, secret, fhe.Encrypted(result.to_bytes())) == pytest.approx(expected, abs=1e-6)

    for error, words, act in [
        (
            ValueError,
            r"value at \(0, 0\) is nan",
            lambda: fhe.encrypt(plan, secret, grid * np.nan, out=tmp_path / "no"),
        ),
        (ValueError, "outside the plan's range", lambda: fhe.encrypt(plan, secret, grid + 5)),
        (ValueError, "the plan's shape", lambda: fhe.encrypt(plan, secret, grid.T)),
        (ValueError, "another key", lambda: fhe.decrypt(plan, fhe.keygen(plan)[1], result)),
        (ValueError, "truncated", lambda: fhe.decrypt(plan, secret, fhe.Encrypted(result.to_bytes()[:-1]))),
        (ValueError, "must be finite", lambda: fhe.plan([1, np.nan], "heat")),
        (ValueError, "boundary must be", lambda: fhe.plan(grid, "heat", boundary="open")),
        (ValueError, "exists", lambda: secret.save(tmp_path / "secret")),
        (TypeError, "PublicKey, not SecretKey", lambda: fhe.stencil(plan, secret, result)),
    ]:
        with pytest.raises(error, match=words):
            act()
    assert not (tmp_path / "no").exists()


def test_the_fisher_example_matches_cleartext():
    assert "within the tolerance" in run_python(ROOT / "examples/fisher.py", "--side=16", "--steps=3")
