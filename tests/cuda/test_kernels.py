"""Every CUDA kernel against its NumPy twin."""

import ast
from pathlib import Path

import numpy as np
import pytest

from speechapp.engine import cuda
from speechapp.engine.cuda.workspace import CudaWorkspace
from speechapp.engine.kernels.activations import Activation
from tests.cuda import twins

ROWS = 5  # a block of warps, and part of another


def cases(width):
    """Each kernel with its tasks and its arguments. The width takes a warp more than one sweep."""
    random = np.random.default_rng(0)

    def floats(*shape, size=1):
        return size * random.standard_normal(shape, np.float32)

    def halves(*shape, size=1):
        return floats(*shape, size=size).astype(np.float16)

    def integers(*values):
        return np.array(values, np.int64)

    rows, norm = (ROWS,), (floats(width), floats(width), 0.1)
    yield "rowwise.copy", (ROWS, 2), floats(ROWS, 2, 3, width), halves(ROWS, 2, 3, width)
    yield "rowwise.add", (ROWS, 2), halves(2, ROWS, width), floats(2, ROWS, width)
    for activation in Activation:
        yield "rowwise.activate", rows, floats(width), activation, halves(ROWS, width, size=3)
    yield "rowwise.activate", rows, floats(width), Activation.SILU, floats(ROWS, width, size=1000)
    yield "rowwise.normalise", rows, floats(ROWS, width) + 1000, *norm, Activation.NONE, halves(ROWS, width)
    yield "rowwise.normalise", rows, halves(ROWS, width, size=1e4), *norm, Activation.GELU, halves(ROWS, width)
    yield "rowwise.gated_linear_unit", rows, halves(ROWS, width), halves(ROWS, width, size=30), halves(ROWS, width)

    for x, shape, stride, top, out in (
        (floats(2, 5, 3, 1), (3, 3), 2, -1, halves(2, 3, 2, width)),
        (halves(2, 5, 3, width), (3, 3), 2, -1, halves(2, 3, 2, width)),
        (halves(2, 5, 1, width), (9, 1), 1, -4, halves(2, 5, 1, width)),
    ):
        layer, tasks = (floats(2, *shape, width), floats(2, width)), (out.shape[1] * out.shape[2], 2)
        yield "convolution.depthwise", tasks, x, integers(5, 2), *layer, stride, top, Activation.RELU, out
    yield "convolution.unfold", (3, 2), floats(2, 6, width), integers(6, 3), 2, -1, halves(2, 3, 3, width)

    for heads, lengths, distances in ((1, (width - 3, 1), 0), (2, (width - 9,), 2 * width)):
        shape = (heads, len(lengths), width)
        scores = (
            floats(*shape, width, size=100 if heads == 1 else 1),
            halves(*shape, distances),
            floats(heads, distances),
        )
        yield "attention.softmax", shape[::-1], *scores, integers(*lengths), halves(*shape, width)
    sequences, cache = integers(1, 0, 1, 1, 0), halves(2, width - 2, 2 * 2 * 16)
    yield "attention.write_cache", rows, halves(ROWS, width), sequences, integers(0, 0, 2, 1, 2), halves(2, 3, width)
    spans, outputs = (
        (integers(0, 3, 0, 5, 1), integers(1, 9, width - 2, 6, 4)),
        (floats(ROWS, 2, width), halves(ROWS, 2, 16)),
    )
    yield "attention.attend_to_cache", (ROWS, 2), halves(ROWS, 2, 16), cache, sequences, *spans, *outputs
    yield "attention.mean_of_heads", rows, floats(ROWS, 3, width), floats(ROWS, width)

    gates, spoke = (floats(ROWS, 4 * width, size=3), floats(4 * width)), integers(1, 0, 1, 1, 0)
    yield "decoding.lstm_cell", rows, *gates, spoke, floats(ROWS, width), halves(ROWS, width)
    frames = floats(ROWS, 3, width), integers(0, 2, 1, 5, 3)
    yield "decoding.join", rows, *frames, floats(ROWS, width), floats(width), halves(ROWS, width)
    # In turn: a blank that would stay, a token that stays, one that may stay no longer, a tie, a finished window.
    tokens, logits, bias = width - 3, floats(ROWS, width), np.zeros((ROWS, width), np.float32)
    bias[:3, tokens], bias[0, tokens - 1], bias[1:3, 9], logits[3, [11, 10, 17]], bias[:, 0] = 9, 9, 4, 5, -1e29
    rules = floats(tokens, width), integers(0, 1, 4), tokens - 1, 3, integers(4, 4, 4, 4, 2)
    progress = integers([0, 1, 1, 3, 2], [0, 1, 2, 0, 0], [0, 1, 2, 0, 1], [1, 0, 1, 0, 1])
    yield "decoding.transducer_step", rows, logits, bias, *rules, progress, floats(3, ROWS, 4), halves(ROWS, width)
    places = integers(2, 0, 2, 1, 6), integers(0, 1, 2, 0, 1)
    yield "decoding.embed", rows, *places, halves(7, width), floats(3, width), floats(ROWS, width)
    yield "decoding.next_token", rows, logits, bias, *places, integers(1, 2, 3, 1, 2), floats(ROWS, 2)


NAMES = sorted({name for name, *_ in cases(24)})


@pytest.mark.parametrize("name", NAMES)
def test_a_kernel_gives_what_its_twin_gives(device, name):
    work = CudaWorkspace(device)
    for _, tasks, *arguments in (case for case in cases(24 if device.name == "Simulator" else 296) if case[0] == name):
        ours = [work.upload(each, f"{i}") if isinstance(each, np.ndarray) else each for i, each in enumerate(arguments)]
        work.launch(name, tasks, *ours)
        getattr(twins, name.split(".")[1])(*arguments)
        for tensor, expected in zip(ours, arguments, strict=True):
            if isinstance(expected, np.ndarray) and expected.size:
                np.testing.assert_allclose(work.download(tensor), expected, rtol=2e-3, atol=5e-4, equal_nan=False)


def test_every_kernel_has_a_case():
    kernels = [
        f"{path.stem}.{node.name}"
        for path in Path(cuda.__file__).parent.glob("source/*.py")
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.FunctionDef) and not node.decorator_list and path.stem != "vectors"
    ]
    assert sorted(kernels) == NAMES


@pytest.mark.parametrize("transposed", [False, True])
def test_products_of_stacks_of_views(device, transposed):
    work, random = CudaWorkspace(device), np.random.default_rng(0)
    a, b = (random.standard_normal(shape).astype(np.float16) for shape in ((3, 5, 24), (3, 16, 16)))
    before = random.standard_normal((3, 5, 16), np.float32)
    right = work.upload(b).transposed(0, 2, 1) if transposed else work.upload(b)
    out = work.product(work.upload(a)[:, :, 8:], right, work.upload(before), scale=0.5, add=True)
    expected = before + 0.5 * a[:, :, 8:].astype(float) @ (b.mT if transposed else b)
    np.testing.assert_allclose(work.download(out), expected, atol=1e-4)
