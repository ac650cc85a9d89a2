"""What test_equations_on_ranks.py runs on each rank. Its argument says how MPI ends."""

import gc
import pickle
import sys
import warnings

import numpy as np
import pytest
from mpi4py import MPI

import yoke
from numpy_equations import BOUNDARIES, assert_same_bits, numpy_run, random_program

HEAT = "u = u + c * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u) + f[1,0]"
world = MPI.COMM_WORLD
is_last = world.rank == world.size - 1


def own_rows(fields, cuts, comm=world):
    rows = slice(cuts[comm.rank], cuts[comm.rank + 1])
    return {name: value[rows] if np.ndim(value) else value for name, value in fields.items()}


def uneven_cuts(rows, comm=world):
    return [rows * rank**2 // comm.size**2 for rank in range(comm.size + 1)]


def heat_fields():
    u, f = np.random.default_rng(2).normal(size=(2, 27, 10))
    return {"u": u, "f": f, "c": 0.2}


def check_random_programs():
    random = np.random.default_rng(1)
    text, arrays, numbers = random_program(random, 2, 3, 3)
    shape = 45, 33
    for index, first in enumerate(BOUNDARIES):
        fields = {name: random.normal(size=shape if name in arrays else ()) for name in arrays + numbers}
        boundary = first, BOUNDARIES[index - 1]
        cuts = uneven_cuts(shape[0]) if index else [0, 0, *[20] * (world.size - 2), shape[0]]
        stencil = yoke.Stencil(text, own_rows(fields, cuts), boundary, comm=world, time_block=index or None)
        assert stencil.rows == range(cuts[world.rank], cuts[world.rank + 1])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            stencil.run(4)
            if is_last:  # Neither of these needs the other ranks.
                yoke.shutdown() if index % 2 else stencil["f0"]
            stencil.run(5)
        for name, cells in own_rows(numpy_run(text, fields, boundary, shape, np.float64, 9), cuts).items():
            assert_same_bits(stencil[name], cells, f"{name} of {stencil}\n{text}")


def check_until_and_assignment(comm):
    fields = heat_fields()
    cuts = uneven_cuts(27, comm)
    alone = yoke.Stencil(HEAT, fields, verify="sample")
    spread = yoke.Stencil(HEAT, own_rows(fields, cuts, comm), comm=comm, verify="sample")
    for stencil in alone, spread:
        stencil.run(3)
        stencil["f"] *= 2
        stencil["u"] += 1
        stencil["c"] = 0.24
        assert stencil.run(10**5, until=1e-3) > 50
        assert stencil.converged
    assert spread.steps_made == alone.steps_made
    assert_same_bits(spread["u"], alone["u"][spread.rows])

    errors = []
    for stencil in alone, spread:
        stencil["c"] = 1e40
        with pytest.raises(FloatingPointError) as raised:
            stencil.run(100, until=0)
        errors.append(str(raised.value))
        stencil["u"] = stencil["c"] = 0
        assert stencil.run(1) == 1
    assert errors[0] == errors[1]


def check_mistakes_on_one_rank():
    fields = own_rows(heat_fields(), uneven_cuts(27))
    for change, cause in [
        ({"program": HEAT + " + 1"}, "a program whose"),
        ({"program": HEAT + " +"}, "the line's end"),
        ({"fields": fields | {"c": 0.1}}, "'c' = 0.1"),
        ({"fields": fields | {"f": 0}}, "'f' = an array"),
        ({"fields": fields | {"f": np.ones((1, 1))}}, "one shape"),
        ({"fields": fields | {"u": np.ones((5, 3)), "f": np.ones((5, 3))}}, r"rows of shape \(3,\)"),
        ({"boundary": "periodic"}, "boundary"),
        ({"dtype": np.float32}, "dtype float32"),
        ({"verify": "all"}, "verify = all"),
        ({"devices": "abacus"}, "abacus"),
    ]:
        with pytest.raises(ValueError, match=cause):
            yoke.Stencil(**{"program": HEAT, "fields": fields, "comm": world} | (change if is_last else {}))

    heat = yoke.Stencil(HEAT, fields, comm=world)
    for call, cause in [
        (lambda: heat.run(2), r"run\(2, until=None\)"),
        (lambda: heat.run(1, until=0.5), "until=0.5"),
        (lambda: heat.run(-1), "steps must be"),
        (lambda: heat.__setitem__("c", 0.3), "'c' = 0.3"),
        (lambda: heat.__setitem__("u", np.ones(3)), "needs a number or an array"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call() if is_last else heat.run(1)
    heat.run(2)
    expected = numpy_run(HEAT, heat_fields(), "zero", (27, 10), np.float64, 2)
    assert_same_bits(heat["u"], expected["u"][heat.rows])
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(heat)

    # Ranks collect their garbage at different times.
    if is_last:
        world.Barrier()
    heat = None
    gc.collect()
    if not is_last:
        world.Barrier()


def check_cancelling_on_one_rank():
    class Cancelling(yoke.Partitioner):
        def next(self, worker, progress):
            session.cancel()
            return progress.remaining

    heat = yoke.Stencil(HEAT, own_rows(heat_fields(), uneven_cuts(27)), comm=world)
    with yoke.Session() as session, pytest.raises(RuntimeError, match="cancelled"):
        heat.run(10**9, partitioner=Cancelling if is_last else None)
    with pytest.raises(RuntimeError, match="rank has failed"):
        heat.run(1)


def main():
    check_random_programs()
    check_until_and_assignment(world if world.size == 2 else world.Split(world.rank // 2))
    check_cancelling_on_one_rank() if world.size == 2 else check_mistakes_on_one_rank()
    last = yoke.Stencil(HEAT, own_rows(heat_fields(), uneven_cuts(27)), comm=world)
    last.run(1)
    if sys.argv[1] == "by the program":
        before = last["u"]
        MPI.Finalize()
        assert_same_bits(last["u"], before)
        with pytest.raises(RuntimeError, match="needs MPI"):
            last.run(1)
    print("passed")
    return last


if __name__ == "__main__":
    alive_at_exit = main()
