"""Runs attention in the simulator on inputs at its edges, and compares it with NumPy's."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy
from attention import BLOCK, CAP, WINDOW, Attention, write_attention

FOLDER, TARGETS = Path(sys.argv[1]), sys.argv[2:]
PREFILL = {"b": 2, "h": 1, "g": 2, "m": 150, "n": 300, "d": 64, "e": 32}
DECODING = {"b": 2, "h": 1, "g": 4, "m": 1, "n": 2100, "d": 64, "e": 64}
random = numpy.random.default_rng(0)


def expect(form, q, k, v, lengths):
    """In f64, from the definition."""
    k, v = (x.astype("f8").repeat(form.sizes["g"], 1) for x in (k, v))
    x = q.astype("f8") @ k.swapaxes(2, 3) * q.shape[3] ** -0.5
    x = CAP * numpy.tanh(x / CAP) if "cap" in form.changes else x
    m, n = numpy.ogrid[: x.shape[2], : x.shape[3]]
    masks = {
        "causal": n - m <= form.shift,
        "window": m - n < WINDOW,
        "block": m // BLOCK == n // BLOCK,
        "padded": n < lengths.reshape(-1, 1, 1, 1),
    }
    for kind in form.masks:
        x = numpy.where(masks[kind], x, -1e9 if form.fill == "finite" else -numpy.inf)
    most = x.max(3, keepdims=True)
    powers = numpy.exp(x - most)
    total = powers.sum(3, keepdims=True)
    weights = powers / total
    if form.softmax == "zeroed":
        weights = numpy.where(most == -numpy.inf, 0, weights)
    return [weights @ v, (most + numpy.log(total))[..., 0]]


def check(form, target, change=lambda q, k, v: None, lengths=(0, 0), kernels=1):
    f, results = write_attention(form)
    payload = FOLDER / "f.mlir"
    payload.write_text(f.finish(*results))
    inputs = [
        random.normal(size=[f.sizes[dim] for dim in argument.dims]).astype("f2")
        for argument in f.arguments[:3]
    ]
    change(*inputs)
    wanted = expect(form, *inputs, numpy.array(lengths))
    inputs += [numpy.array(lengths)] * ("padded" in form.masks)

    request = [payload, "--target", target]
    command = ["heddle", "run", *request, "--device", "sim"]
    for position, array in enumerate(inputs):
        numpy.save(FOLDER / f"x{position}.npy", array)
        command += ["--input", FOLDER / f"x{position}.npy"]
    for position in range(len(results)):
        command += ["--output", FOLDER / f"y{position}.npy"]
    subprocess.run(command, check=True)
    for position in range(len(results)):
        # Each probability and the result are rounded to f16, and V is below 5.
        numpy.testing.assert_allclose(
            numpy.load(FOLDER / f"y{position}.npy"),
            wanted[position],
            rtol=2**-10,
            atol=5 * 2**-11,
            err_msg=f"{form} on {target}",
        )
    tiles = subprocess.check_output(["heddle", "compile", *request, "--emit=build"], text=True)
    assert form.dynamic or tiles.count("tile.kernel ") == kernels, f"{form} is not fused"
    assert "tile.online" in tiles


def rise(q, k, v):
    """Each key beats the one before, so that every step repairs its sums."""
    q[..., 0] = 8
    k[..., 0] = numpy.linspace(0, 40, k.shape[2])


def enlarge(q, k, v):
    """Scores in the billions, which are exact, and of which a few are equal."""
    q[:] = random.choice([-1, 1], q.shape) * 2**13
    k[:] = random.choice([-1, 1], k.shape) * 2**14


def poison(q, k, v):
    q[0, 0, 0, 3] = numpy.nan
    k[1, 0, 200, 5] = numpy.nan
    v[0, 0, 20, 7] = numpy.nan


def overflow(q, k, v):
    q[..., 0] = 1
    k[1, 0, 140, 0] = numpy.inf
    k[0, 0, :200, 0] = -numpy.inf


FOLDER.mkdir(exist_ok=True)
numpy.seterr(all="ignore")
for target in TARGETS:
    plain = Attention(PREFILL, log_sum="shared")
    for change in rise, enlarge, poison, overflow:
        check(plain, target, change)
    # The first rows see no key, and later ones none of the first tile.
    tall = Attention(PREFILL | {"m": 290}, masks=("causal", "window"), shift=-3)
    check(tall, target)
    check(replace(tall, softmax="zeroed", fill="add", scores="widened"), target)
    check(replace(tall, fill="finite"), target)
    check(replace(tall, softmax="op", masks=("block",), dynamic={"b", "m", "n"}), target)
    # The powers that the mask leaves are far below f16's range.
    check(Attention(PREFILL, masks=("causal",), fill="after"), target, rise)
    padded = Attention(PREFILL, masks=("padded",), changes=("cap",), softmax="late")
    for lengths in (0, 129), (128, 2**62):
        check(padded, target, lengths=lengths)

    decoding = Attention(DECODING, masks=("padded",), softmax="zeroed")
    check(decoding, target, rise, lengths=(70, 2100), kernels=2)
    late = replace(decoding, fill="after", softmax="passes")
    check(late, target, rise, lengths=(70, 1500))
    check(decoding, target, enlarge, lengths=(0, 1500), kernels=2)
