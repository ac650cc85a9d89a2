"""`yoke run` on files that SciPy and Pillow wrote, against their answers."""

import subprocess

import numpy as np
import pytest
import scipy.io
from PIL import Image
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from support import PROGRAM, needs_program

pytestmark = needs_program


def run(*arguments):
    return subprocess.check_output([PROGRAM, "run", *map(str, arguments), "--quiet", "--devices=cpu"], text=True)


@pytest.mark.parametrize("form", ["general", "symmetric", "pattern", "dense", "edges"])
def test_distances_equal_scipys(tmp_path, random, form):
    graph = sparse.random_array((300, 300), density=0.006, rng=random)
    graph = (graph + graph.T if form == "symmetric" else graph).tocoo()
    path, source = tmp_path / "graph.mtx", int(np.bincount(graph.row).argmax())
    if form == "edges":
        np.savetxt(path, [*zip(graph.row, graph.col, graph.data, strict=True), (299, 299, 1)])
    else:
        scipy.io.mmwrite(path, graph.toarray() if form == "dense" else graph, field=form if form == "pattern" else None)
    for name in "bfs", "sssp":
        expected = csgraph.dijkstra(graph.tocsr(), indices=source, unweighted=name == "bfs" or form == "pattern")
        found = run(name, "--input", path, "--source", source + (form != "edges"))
        assert np.array(found.split(), float).tolist() == np.nan_to_num(expected, posinf=-1).tolist()
        assert 10 < np.isfinite(expected).sum() < 300


@pytest.mark.parametrize("kind", ["L.pgm", "I;16.pgm", "1.png", "L.png", "LA.png", "I;16.png", "P.png", "RGBA.png"])
def test_histograms_equal_numpys(tmp_path, random, kind):
    mode, path = kind.split(".")[0], tmp_path / kind
    if mode == "I;16":
        grey = random.integers(0, 65536, (37, 53), np.uint16)
        Image.fromarray(grey).save(path)
        grey >>= 8
    else:
        picture = Image.fromarray(random.integers(0, 256, (37, 53, 3), np.uint8)).convert(mode)
        picture.save(path)
        grey = (np.asarray(picture.convert("RGB"), int) @ [299, 587, 114] + 500) // 1000
    for name in "histogram", "histogram-bins", "frame-queue":
        counts = run(name, "--input", path).replace(",", " ").split()
        assert list(map(int, counts)) == np.bincount(grey.ravel(), minlength=256).tolist()


def test_edges_equal_those_from_scipys_filters(tmp_path, random):
    frame = (ndimage.zoom(random.uniform(20, 200, (9, 12)), 7, order=0) + random.uniform(0, 50, (63, 84))).astype(int)
    Image.fromarray(frame.astype(np.uint8)).save(tmp_path / "frame.png")
    blurred = (ndimage.correlate(frame, np.outer([1, 2, 1], [1, 2, 1])) + 8) // 16
    y, x = ndimage.sobel(blurred, 0), ndimage.sobel(blurred, 1)
    magnitude = np.pad((abs(x) + abs(y))[2:-2, 2:-2], 2).ravel()
    step = np.select([12 * abs(y) <= 5 * abs(x), 12 * abs(x) <= 5 * abs(y), x * y > 0], [1, 84, 85], 83).ravel()
    before, after = (magnitude.take(np.arange(step.size) + sign * step, mode="clip") for sign in (-1, 1))
    ridge = np.where((magnitude > before) & (magnitude >= after), magnitude, 0).reshape(frame.shape)
    expected = ndimage.binary_propagation(ridge >= 250, np.ones((3, 3)), ridge >= 60)
    assert (ridge >= 250).sum() < expected.sum() < (ridge >= 60).sum()
    for name, output in ("canny", "edges.png"), ("canny-pipeline", "edges.pgm"):
        run(name, "--input", tmp_path / "frame.png", "--low=60", "--high=250", "-o", tmp_path / output)
        assert np.array_equal(np.asarray(Image.open(tmp_path / output)), 255 * expected)
