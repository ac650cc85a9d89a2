"""Runs a program of equations with Python's own parser and NumPy's arithmetic, and makes random programs."""

import ast
import functools
import re

import numpy as np

PAD_MODES = {
    "zero": "constant",
    "periodic": "wrap",
    "fixed": "constant",
    "nearest": "edge",
    "reflect": "symmetric",
    "mirror": "reflect",
}
BOUNDARIES = tuple(PAD_MODES)
FUNCTIONS = {
    "where": lambda condition, a, b: np.where(condition != 0, a, b),
    "abs": np.abs,
    "sqrt": np.sqrt,
    "min": lambda *values: functools.reduce(np.minimum, values),
    "max": lambda *values: functools.reduce(np.maximum, values),
}


class Typed(ast.NodeTransformer):
    """Casts literals and comparisons to the fields' type, and turns `u[i,j]` into a call."""

    def __init__(self):
        self.offsets = []

    def visit_Constant(self, node):
        return ast.Call(ast.Name("_cast", ast.Load()), [node], [])

    def visit_Compare(self, node):
        return self.visit_Constant(self.generic_visit(node))

    def visit_Subscript(self, node):
        self.offsets.append(np.atleast_1d(ast.literal_eval(node.slice)))
        return ast.Call(ast.Name("_shifted", ast.Load()), [node.value, node.slice], [])


def numpy_states(program, fields, boundary, shape, dtype, first_step=0):
    """Yields the assigned fields after each step."""
    boundaries = [boundary] * len(shape) if isinstance(boundary, str) else boundary
    typed, lines = Typed(), []
    for line in program.splitlines():
        for statement in ast.parse(line.strip().removeprefix("let ")).body:
            code = compile(ast.fix_missing_locations(ast.Expression(typed.visit(statement.value))), "program", "eval")
            lines.append((line.strip().startswith("let "), statement.targets[0].id, code))
    radii = np.abs([[0] * len(shape), *typed.offsets]).max(axis=0)
    changing = tuple(
        slice(r, max(n - r, 0)) if kind == "fixed" else slice(None)
        for kind, r, n in zip(boundaries, radii, shape, strict=True)
    )

    def shifted(array, offsets):
        for axis, offset in enumerate(np.atleast_1d(offsets)):
            widths = [(abs(offset),) * 2 if each == axis else (0, 0) for each in range(array.ndim)]
            padded = np.pad(array, widths, PAD_MODES[boundaries[axis]])
            array = padded.take(np.arange(shape[axis]) + abs(offset) + offset, axis)
        return array

    state = {name: np.full(shape, value, dtype) for name, value in fields.items()}
    for step in range(first_step, 2**62):
        scope = FUNCTIONS | state | {"step": dtype(step), "_shifted": shifted, "_cast": lambda v: np.asarray(v, dtype)}
        new = {}
        for is_let, name, code in lines:
            with np.errstate(all="ignore"):
                value = np.broadcast_to(eval(code, scope), shape)
            assert value.dtype == dtype
            if is_let:
                scope[name] = value
            else:
                new[name] = state[name].copy()
                new[name][changing] = value[changing]
        state |= new
        yield new


def numpy_run(program, fields, boundary, shape, dtype, steps):
    """Returns the assigned fields after 1 or more steps."""
    states = numpy_states(program, fields, boundary, shape, dtype)
    return [next(states) for _ in range(steps)][-1]


def assert_same_bits(actual, expected, context=""):
    """Any NaN equals any other, and 0 differs from -0."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    same = (actual == expected) & (np.signbit(actual) == np.signbit(expected)) | np.isnan(actual) & np.isnan(expected)
    if not same.all():
        first = tuple(map(int, np.argwhere(~same)[0]))
        wrong = f"{np.sum(~same)} cells differ; {first} is {actual[first]!r}, not {expected[first]!r}"
        raise AssertionError(f"{wrong}\n{context}")


def random_program(random, axes, fields, radius):
    """Returns the text, the names that need arrays, and those that need numbers.

    Each field but the last stays finite. The last one may turn to NaN or infinity, and no other reads it.
    """
    assigned = [f"f{k}" for k in range(fields)]
    constants = [f"c{k}" for k in range(random.integers(0, 4))]
    numbers = [f"n{k}" for k in range(random.integers(0, 3))]
    reach = random.integers(0, radius + 1, (2, axes))
    reach[random.integers(2), random.integers(axes)] = radius
    lets = []

    def pick(choices):
        return choices[random.integers(len(choices))]

    def shifted(name):
        offsets = [pick([0, -low, high, random.integers(-low, high + 1)]) for low, high in reach.T]
        return f"{name}[{','.join(map(str, offsets))}]"

    def leaf(arrays):
        kind = random.random()
        if kind < 0.55:
            return shifted(pick(arrays))
        if kind < 0.82:
            return pick(arrays + numbers + lets)
        return pick(["0", "1", "3", "0.1", ".75", "2.", "1e-3", "7E+0", "1e-40", "step"])

    def expression(depth, arrays, is_wild=False):
        if depth == 0:
            return leaf(arrays)

        def part():
            return expression(depth - 1 if random.random() < 0.7 else 0, arrays, is_wild)

        # Sums and products have no parentheses of their own, so that Python's precedence is tested too.
        forms = [
            *[lambda: f"{part()} {pick('+-*')} {part()}"] * 5,
            lambda: f"({part()} {pick('+-')} {part()}) * {leaf(arrays)}",
            lambda: f"{part()} / ({part()})" if is_wild else f"{part()} / (0.3 + abs({part()}))",
            lambda: f"sqrt({part()})" if is_wild else f"sqrt(abs({part()}))",
            lambda: f"{pick('-+')}{part()}",
            lambda: f"{pick(['min', 'max'])}({', '.join(part() for _ in range(random.integers(2, 4)))})",
            lambda: f"({part()} {pick(['<', '<=', '>', '>=', '==', '!='])} {part()})",
            lambda: f"where({part()}{pick(['', ' > 0', ' <= ' + leaf(arrays)])}, {part()}, {part()})",
        ]
        return pick(forms)()

    tame = assigned[: max(fields - 1, 1)] + constants
    lines = []
    for k in range(random.integers(0, 3)):
        lines.append(f"let t{k} = {expression(2, tame)}")
        lets.append(f"t{k}")
    updates = []
    for name in assigned:
        if name not in tame:
            updates.append(f"{name} = {expression(3, [*tame, name], is_wild=True)}")
        elif fields > 2 and random.random() < 0.25:
            updates.append(f"{name} = {shifted(pick(tame))}  # a copy")
        else:
            lines.append(f"let next_{name} = {expression(3 if fields < 8 else 2, tame)} + {shifted(pick(tame))}")
            updates.append(f"{name} = 2 * next_{name} / (1 + abs(next_{name}))")
    text = "\n".join(lines + list(random.permutation(updates)))
    used = re.findall(r"\w+", text)
    return text, [name for name in assigned + constants if name in used], [name for name in numbers if name in used]
