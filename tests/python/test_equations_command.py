"""`yoke stencil --program`, and the options that it shares with weights, against NumPy and SciPy."""

import json
import struct
import subprocess
import zlib

import numpy as np
import pytest
from scipy import ndimage

from support import PROGRAM, needs_program

pytestmark = needs_program

BLUE, YELLOW, MAGENTA = (16, 16, 64), (252, 236, 72), (255, 0, 255)


def stencil(folder, arguments):
    """The report's result."""
    words = [PROGRAM, "stencil", *arguments.split(), "-q", "--devices", "cpu", "--report", "r.json"]
    subprocess.run(words, cwd=folder, check=True, capture_output=True)
    return json.loads((folder / "r.json").read_text())["result"]


def pixels(path):
    data, packed, at = path.read_bytes(), b"", 8
    width, height = struct.unpack(">II", data[16:24])
    while at < len(data):
        size, kind = struct.unpack(">I4s", data[at : at + 8])
        packed += data[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    lines = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(height, -1)
    out = np.zeros((height + 1, width + 1, 3), int)
    for y, x in np.ndindex(height, width):
        left, up, corner = out[y + 1, x], out[y, x + 1], out[y, x]
        near = np.array([left, up, corner])
        paeth = np.choose(np.abs(left + up - corner - near).argmin(0), near)
        guess = [0, left, up, (left + up) // 2, paeth][lines[y, 0]]
        out[y + 1, x + 1] = (lines[y, 1 + 3 * x : 4 + 3 * x] + guess) % 256
    return out[1:, 1:]


@pytest.mark.parametrize(
    ("shape", "dtype", "order"), [((200_003,), "f4", "C"), ((3, 140_000), "f8", "C"), ((37, 9, 11), "f4", "F")]
)
def test_results_and_snapshots_are_numpys(tmp_path, random, shape, dtype, order):
    u, c = (np.asarray(random.random(shape), dtype, order) for _ in "uc")
    np.save(tmp_path / "u.npy", u)
    np.save(tmp_path / "c.npy", c)
    rest = ",0" * (len(shape) - 1)
    (tmp_path / "p").write_text(f"u = u - old*k + c*(u[-1{rest}] + u[2{rest}])\nold = u\ntotal = total + u*step")
    fields = "--field u=u.npy --field old=u.npy --field total=-1 --field c=c.npy --field k=0.3"
    stencil(tmp_path, f"--program p {fields} --steps 11 --every 4 --boundary periodic -o a/b")

    now, expected = {"u": u, "old": u, "total": np.full(shape, -1, dtype)}, {}
    for step in range(11):
        u, old, total = now.values()
        now = {"u": u - old * 0.3 + c * (np.roll(u, 1, 0) + np.roll(u, -2, 0)), "old": u, "total": total + u * step}
        if step + 1 in (4, 8):
            expected |= {f"{name}.0{step + 1}.npy": cells for name, cells in now.items()}
    expected |= {f"{name}.npy": cells for name, cells in now.items()}
    assert {path.name for path in (tmp_path / "a/b").iterdir()} == set(expected)
    for name, cells in expected.items():
        np.testing.assert_array_equal(np.load(tmp_path / "a/b" / name), cells, strict=True)


def test_a_fields_pictures_share_one_scale(tmp_path):
    u = np.ones((4, 5, 6))
    u[1, 2, 3], u[3, 0, 3], u[0, 0, 0] = 0, np.inf, 1000
    np.save(tmp_path / "u.npy", u)
    (tmp_path / "p").write_text("u = 2*u")
    job = "--program p --field u=u.npy --steps 3 --every 1 --slice 2:3"
    result = stencil(tmp_path, f"{job} --png -o out")
    assert (result["png_lowest_u"], result["png_highest_u"]) == (0, 8)
    first, last = pixels(tmp_path / "out/u.1.png"), pixels(tmp_path / "out/u.png")
    assert first.shape == (4, 5, 3)
    assert [tuple(last[at]) for at in [(0, 0), (1, 2), (3, 0)]] == [YELLOW, BLUE, MAGENTA]
    assert sum(BLUE) < first[0, 0].sum() < sum(YELLOW)

    stencil(tmp_path, f"{job} -o more --png pictures --scale -2:2")
    assert tuple(pixels(tmp_path / "pictures/u.2.png")[0, 0]) == YELLOW
    assert not list((tmp_path / "more").glob("*.png"))


def test_weights_converge_where_scipy_does_with_snapshots(tmp_path, random):
    grids, weights = [random.random((9, 7))], np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 8
    np.save(tmp_path / "g.npy", grids[0])
    np.save(tmp_path / "w.npy", weights)
    while len(grids) == 1 or np.abs(grids[-1] - grids[-2]).max() > 1e-3:
        padded = np.pad(np.pad(grids[-1], [(1, 1), (0, 0)], "edge"), [(0, 0), (1, 1)], "wrap")
        grids.append(ndimage.correlate(padded, weights)[1:-1, 1:-1])
    job = "g.npy --weights w.npy --boundary nearest,periodic --steps 999 --until 1e-3"
    result = stencil(tmp_path, f"{job} --every 5 -o out.npy --png out.png")
    assert (result["steps"], result["converged"]) == (len(grids) - 1, 1)
    assert np.array_equal(np.load(tmp_path / "out.npy"), grids[-1])
    assert np.array_equal([np.load(path) for path in sorted(tmp_path.glob("out.*.npy"))], grids[5::5])
    assert (result["png_lowest"], result["png_highest"]) == (grids[5].min(), grids[5].max())

    stencil(tmp_path, f"{job} --png streamed.png --scale {result['png_lowest']}:{result['png_highest']}")
    assert (tmp_path / "streamed.png").read_bytes() == (tmp_path / "out.png").read_bytes()
