"""What is decided from a kernel's text and arguments. Nothing here is compiled."""

import itertools
import random

import numpy as np
import pytest
import scipy.sparse

import yoke
from yoke import _kernel
from yoke._kernel_tokens import marked_helpers

N = 12


def floats(*shape):
    return np.zeros(shape, np.float32)


@pytest.fixture
def plan(monkeypatch):
    """Returns the items and each array's use, for a body over `m`, `x` and `y`, in place of running it."""

    class Planned(Exception):
        pass

    def stop(*arguments, real=_kernel.make_plan):
        raise Planned(*real(*arguments))

    def plan(body, x=None, y=None, m=3, **options):
        kernel = yoke.kernel("int m, const float* x, float* y", body, constants={"K": 2})
        try:
            kernel(m, floats(N) if x is None else x, floats(N) if y is None else y, **options)
        except Planned as planned:
            items, uses = planned.args
        return items, *(f"{kind} {width}" if width > 1 else kind for kind, width in uses)

    monkeypatch.setattr(_kernel, "make_plan", stop)
    return plan


@pytest.mark.parametrize(
    ("body", "x", "y", "expected"),
    [
        ("y[i] = x[i]; /* y[0] = x[1]; */ // y[2] = 1;", (3, 4), (3, 4), (N, "split", "split")),
        ("for (int j = 0; j < m; j++) y[i] += x[j] - x[i];", (N,), (N,), (N, "whole", "split")),
        ("y[i] = x[3*i + 1] + x[i*3 + K];", (N, 3), (N,), (N, "split 3", "split")),
        ("const int k = K*i; y[k] = y[k + 1] = x[i];", (N,), (2 * N,), (N, "split", "split 2")),
        ("for (size_t j = 0; j <= m - 1; ++j) y[i*m + j] = x[j];", (3,), (N, 3), (N, "whole", "split 3")),
        ("if (i > 0) y[i] = x[i - 1];", (N,), (N,), (N, "whole", "split")),
        ("y[i] = *(x + i);", (N,), (N,), (N, "whole", "split")),
        ("y[i] = (&x[i])[1];", (N + 1,), (N,), (N, "whole", "split")),
        ("y[0] += x[i]; if (x[i] > 0) y[1]++; else *y -= 1;", (N,), (2,), (N, "split", "sum")),
        ("for (int j = 0; j < m; j++) y[j] += x[m*i + j];", (N, 3), (3,), (N, "split 3", "sum")),
        ("for (int j = 3; j < m; j++) y[i] += x[99];", (5,), (N,), (N, "unused", "split")),
        ("y[i] = 1;", (5,), (N,), (N, "unused", "split")),
    ],
)
def test_uses_follow_from_the_indices(plan, body, x, y, expected):
    assert plan(body, floats(*x), floats(*y)) == expected


@pytest.mark.parametrize(
    ("body", "hint"),
    [
        ("y[0] = x[i];", "yoke.minimum"),
        ("y[0] = y[0] + x[i];", r"y\[0\] \+= x\[i\]"),
        ("float before = y[0] += x[i];", "For a sum"),
        ("y[0] += x[i]; y[0] *= 2;", "For a sum"),
        ("y[i] = x[i] + y[0];", "For a sum"),
        ("y[(int)x[i]] += 1;", r"yoke.sum\(y\)"),
        ("if (i) y[i] = y[i - 1];", "second, const array"),
        ("y[N - i] = x[i];", "yoke.rows"),
        ("float* p = y + i; p[1] = x[i];", "yoke.rows"),
        ("float* p = &(y[i]); p[1] = x[i];", "yoke.rows"),
        ("int k = i; k++; y[k] = x[i];", "yoke.rows"),
        ("char k = i; y[k] = x[i];", "yoke.rows"),
        ("m += 1; for (int j = 0; j < m; j++) y[3*i + j] = 0;", "yoke.rows"),
        ("for (int j = 0; j < 3; j++) { j += 2; y[3*i + j] = 0; }", "yoke.rows"),
        ("for (int j = 0; j < 3; j++) { grow(&j); y[3*i + j] = 0; }", "yoke.rows"),
        ("for (int j = 0; j <= m; j++) y[m*i + j] = 0;", "another item's"),
        ("for (int i = 0; i < m; i++) y[i] = x[i];", "once for each item"),
        ("i++; y[i] = 0;", "once for each item"),
        ("float a, x[2]; y[i] = x[i];", "is a parameter"),
        ("y[i] = x[i + 1] - x[i];", "reaches element 12, and `x` has 12"),
        ("for (int j = 0; j < 5*m; j++) if (j != i) y[i] += x[j];", "reaches element 14"),
        ("y[12] += x[i];", "reaches element 12"),
        ("y[0] += x[0];", "items="),
        ("y[5*i] = 0;", r"\(items, 5\)"),
        ("static float s; y[i] = s++;", "static"),
        ("#define y x\ny[i] = 0;", "constants="),
        ("y<:0:> = 1;", "cannot have"),
        ("/*\n#line 5 */ y[i] = 1; /*\n*/", "cannot have"),
        ("// \\\ny[i] = 1;", "cannot have"),
        ("y[i] = 0; } {", "closes nothing"),
        ("y[i] = (1;", "never closed"),
    ],
)
def test_a_body_that_could_be_wrong_is_refused(plan, body, hint):
    with pytest.raises(ValueError, match=hint):
        plan(body)


def test_a_refusal_quotes_its_line(plan):
    with pytest.raises(ValueError, match=r"(?s)^line 2 of the body: `y\[ 0 \]` .*\n    y\[ 0 \] = a;$"):
        plan("float a = x[i];\n  y[ 0 ] = a;")


def test_wrappers_are_held_to_the_body(plan):
    x, y, grid = floats(N), floats(N), floats(N, 2)
    stencil = "if (i > 1 && i < 11) y[i] = x[i - 2] + x[i + 1];"
    assert plan(stencil, yoke.around(x, 2)) == (N, "around", "split")
    assert plan("y[i] = x[(i + 1) % 12];", yoke.around(x, 1)) == (N, "whole", "split")
    assert plan("y[2*i + (x[i] > 0)] = 1;", y=yoke.rows(grid)) == (N, "split", "split 2")
    assert plan("if (i < m) y[i] = x[i];", yoke.whole(x[:3])) == (N, "whole", "split")
    assert plan("y[0] += x[i] * x[i + 1];", items=N - 1) == (N - 1, "whole", "sum")
    rows = yoke.SparseRows([0, 1, 3], [0, 1, 2])
    for body, arguments, hint in [
        (stencil, {"x": yoke.around(x, 1)}, "reaches 2 items away"),
        ("if (i) y[2*i - 2] = x[i];", {"y": yoke.rows(grid)}, "leaves row i"),
        ("y[0] = x[i];", {"y": yoke.sum(y)}, "only be added to"),
        ("y[0] += x[i];", {"y": yoke.maximum(y)}, r"max\(y\[0\], x\)"),
        ("y[i] = x[i];", {"y": yoke.whole(y)}, "declare `y` const"),
        ("y[i] = x[0];", {"x": yoke.sum(x)}, "declared const"),
        ("y[i] = x[0];", {"x": yoke.columns(x, rows)}, "has 12 items, where `x` has 2"),
        ("y[i] = x[i];", {"x": floats(N + 1)}, "has 12 items, where `x` has 13"),
        ("y[i] = x[i];", {"items": N + 1}, "where items=13"),
        ("y[i] = x[3*i];", {"x": floats(3, N)}, r"must be \(items, 3\)"),
    ]:
        with pytest.raises(ValueError, match=hint):
            plan(body, **arguments)
    with pytest.raises(TypeError, match="tocsr"):
        yoke.SparseRows(scipy.sparse.eye_array(3, format="csc"))
    with pytest.raises(ValueError, match="negative"):
        yoke.SparseRows([0, 1], [-1])


def test_a_device_gets_every_element_that_an_index_is_known_to_name(plan):
    x, rows = floats(N), yoke.SparseRows(range(N + 1), range(N))
    assert plan("y[i] = x[(int)y[i]];", yoke.columns(x, rows)) == (N, "columns", "split")
    assert plan("y[i] = x[(int)y[i]] - x[i];", yoke.columns(x, rows)) == (N, "whole", "split")
    assert plan("y[i] = x[0];", yoke.entries(x, rows)) == (N, "whole", "split")
    nearby = "for (int d = -1; d <= 1; d++) if (i + d >= 0 && i + d < 12) y[i] += x[i + d];"
    assert plan(nearby, yoke.rows(x)) == (N, "whole", "split")


def test_a_maximum_can_be_updated_and_not_used(plan):
    most = yoke.maximum(floats(1))
    for body in "y[0] = max(y[0], x[i]);", "if (x[i] > *y) *y = x[i];", "if (x[i] > y[0]) { y[0] = x[i]; }":
        assert plan(body, y=most) == (N, "split", "maximum")
    for body in [
        "if (x[i] > y[0]) { y[0] = x[i]; m = i; }",
        "if (x[i] > y[0]) y[0] = x[i], m = i;",
        "if (x[i] > y[0]) y[0] = x[i]; else m = i;",
        "y[0] = max(y[0], x[i]); m = x[i] / y[0];",
    ]:
        with pytest.raises(ValueError, match="second call"):
            plan(body, y=most)


def test_bounds_that_may_not_be_reached_refuse_nothing(plan):
    grid = yoke.rows(floats(N, 3))
    triangle = "for (int j = 0; j < m; j++) for (int k = 0; k < m - j; k++) y[i*m + j + k] += x[m - 1 - j - k];"
    assert plan(triangle, floats(3), grid) == (N, "whole", "split 3")
    assert plan("y += i*m; for (int j = 0; j < m; j++) y[j] = x[i];", y=grid) == (N, "split", "split 3")
    for body in triangle, "y += i*m; y[0] += 1;":
        with pytest.raises(ValueError, match=r"pass yoke.rows\(y\)"):
            plan(body, y=grid.array)


def test_an_array_is_split_only_if_every_index_keeps_to_its_item(plan):
    seeded = random.Random(7)

    def term(depth):
        if depth == 0 or seeded.random() < 0.3:
            return seeded.choice(["j", "j", "m", "1", "2", "0", "i"])
        return seeded.choice(["{} + {}", "{} - {}", "{} * {}", "({}) * ({})", "min({}, {})", "max({}, {})"]).format(
            term(depth - 1), term(depth - 1)
        )

    splits = 0
    for _ in range(1500):
        index = seeded.choice(["i*m + ", "6*i + ", "i + ", "(i + 1)*3 - ", ""]) + term(2)
        first, end, step, m = (
            seeded.randrange(2),
            seeded.randrange(2, 5),
            seeded.randrange(1, 3),
            seeded.randrange(1, 5),
        )
        try:
            _, _, use = plan(f"for (int j = {first}; j < {end}; j += {step}) y[{index}] = 0;", y=floats(60), m=m)
        except ValueError:
            continue
        width = int(use.partition(" ")[2] or 1)
        splits += 1
        for i, j in itertools.product(range(60 // width), range(first, end, step)):
            assert eval(index, {"i": i, "j": j, "m": m}) // width == i, index
    assert splits > 100


def test_wrong_arguments_are_refused(plan):
    x = floats(N)
    frozen = np.frombuffer(bytes(4 * N), np.float32)
    for arguments, error, hint in [
        ({"x": np.zeros(N)}, TypeError, "points to float32, and its array holds float64"),
        ({"y": yoke.array(np.zeros(N, np.int32))}, TypeError, "holds int32"),
        ({"x": x.astype(x.dtype.newbyteorder())}, TypeError, "byte order"),
        ({"x": floats(2 * N)[::2]}, ValueError, "contiguous"),
        ({"y": floats(3, 4).T}, ValueError, "contiguous"),
        ({"x": np.frombuffer(bytes(4 * N + 1), np.float32, offset=1)}, ValueError, "aligned"),
        ({"y": frozen}, ValueError, "read-only"),
        ({"x": x, "y": x}, ValueError, "overlap"),
        ({"x": x[1:], "y": x[:-1]}, ValueError, "overlap"),
        (dict.fromkeys("xy", yoke.array(x)), ValueError, "overlap"),
        ({"y": [0.0] * N}, TypeError, "not list"),
        ({"y": np.float32(1)}, TypeError, "not float32"),
        ({"x": np.ma.zeros(N, np.float32)}, TypeError, "masked"),
        ({"m": 2**31}, ValueError, "cannot hold"),
        ({"m": 2.0}, TypeError, "must be an integer"),
        ({"m": x}, TypeError, "must be an integer"),
        ({"items": -1}, ValueError, "items must be"),
    ]:
        with pytest.raises(error, match=hint):
            plan("y[i] = x[i];", **arguments)
    kernel = yoke.kernel("float a, unsigned n, float* y", "y[i] = a * n;")
    for arguments, error in [((1e39, 1), ValueError), ((1, -1), ValueError), (("1", 1), TypeError), ((1,), TypeError)]:
        with pytest.raises(error):
            kernel(*arguments, x)


def test_helpers_are_marked_as_functions():
    text = (
        "typedef struct { float a; } P;\nstatic\ninline float f(P p) { return p.a; } // x\nint g(void) { return 1; };"
    )
    marked = (
        "typedef struct { float a; } P;\nYOKE_FUNCTION \nfloat f(P p) { return p.a; } // x\nYOKE_FUNCTION int g(void)"
    )
    assert marked_helpers(text).startswith(marked)
    for bad in "float shared = 1;", "float table[2] = {1, 2};", "int f() { static int n; return n++; }":
        with pytest.raises(ValueError, match="line 1 of the helpers"):
            yoke.kernel("float* y", "", helpers=bad)
    for options in {"constants": {"a b": 1}}, {"constants": {"y": 1}}, {"constants": {"i": 1}}, {"name": "a; b"}:
        with pytest.raises(ValueError, match=r"name|both"):
            yoke.kernel("float* y", "", **options)
    with pytest.raises(TypeError, match="must be an int"):
        yoke.kernel("float* y", "", constants={"A": "1; x"})


def test_any_text_is_read_or_refused(plan):
    for body in "(" * 65 + ")" * 65, "if (m) " * 99 + "y[i] = 0;", " " * 65537:
        with pytest.raises(ValueError, match=r"nested|characters"):
            plan(body)
    assert plan("if (m) y[i] = 1; else " * 500 + "y[i] = x[i" + " + 0" * 3000 + "];") == (N, "whole", "split")

    seeded = random.Random(1)
    words = "for if else do while case int float const j i m x y 1 + - * & = += ++ < ? : , ; ; min () [] {}"

    def soup(depth):
        parts = (seeded.choice(words.split()) for _ in range(seeded.randrange(6)))
        return " ".join(w[0] + soup(depth + 1) * (depth < 3) + w[1] if w in ("()", "[]", "{}") else w for w in parts)

    outcomes = set()
    for _ in range(2000):
        try:
            outcomes.add(plan(soup(0) + " " + soup(0) + " y[i] = 0;")[2])
        except ValueError:
            outcomes.add("refused")
    assert outcomes == {"split", "refused"}
