"""Runs the payload that is named in the simulator, for both vendors, and compares it with NumPy."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

np.seterr(all="ignore")
f32, inf = np.float32, np.inf
NEAR_TIES = f32([1.0009, -1.0009, 1.007, -3.999])


def cut(x, bits):
    return (x.view(np.uint32) >> (23 - bits) << (23 - bits)).view(f32)


# The inputs, what they give, and the relative error that is allowed.
CASES = {
    "clampf": ([f32([-1, 0.5, 6, 7])], lambda x: np.clip(x, 0, 6), 0),
    "conv-f16": (
        [np.ones((1, 3, 3, 512), "f2"), np.ones((3, 3, 512, 4), "f2")],
        lambda *_: 4608,
        0,
    ),
    "double-rounding-fp8": ([np.array([1.0625 + 1e-12])], lambda _: 1.125, 0),
    "gather-assert-dropped": ([f32(range(5, 10)), np.array([4, 0, 2, 2])], np.take, 0),
    "gather-then-select": ([f32([3, -2, 5]), np.array([2, -1, 1, 0])], lambda *_: [5, 0, 0, 3], 0),
    "index-argument": (
        [np.zeros((16, 8), f32), np.ones((1, 8), f32), np.array(15)],
        lambda cache, row, _: np.concatenate([cache[:15], row]),
        0,
    ),
    "long-f16-sum": ([np.full((2, 4096), 0.001, "f2")], lambda x: x.sum(1, "f8").astype("f2"), 0),
    "math-atan2": ([f32([0, -0.0, inf, 0]), f32([0, -1, inf, -0.0])], np.arctan2, 2**-21),
    "math-exp2": ([f32([-149, -126.5, 127.5, 128])], np.exp2, 2**-21),
    "math-fpowi": ([f32([0, -0.0, -2, inf])], lambda x: x**-2, 0),
    "math-powf": ([f32([-2, 0, 1, -inf]), f32([3, 0, np.nan, 0.5])], np.power, 0),
    "math-sin": ([f32([-1e-8, np.pi, 1e6, 3e38])], lambda x: np.sin(x, dtype="f8"), 2**-21),
    "remf-nvidia": ([f32([1, -5, 1e30, 3]), f32([0.1, 3, 7, inf])], np.fmod, 0),
    "size-divsi": ([np.arange(5, dtype="i4")], lambda x: x - 1, 0),
    "size-divsi-shape": ([np.zeros(5, f32)], lambda _: np.ones(2), 0),
    "softmax-long-bf16-row": ([np.ones((2, 4096), f32)], lambda x: x / 4096, 0),
    "truncf-mode-bf16": ([NEAR_TIES], lambda x: cut(x, 7), 0),
    "truncf-mode-f16": ([NEAR_TIES], lambda x: cut(x, 10), 0),
}
# Ids that stop the kernel.
STOPS = {"gather-assert-dropped": [5, -1, -100, 2**32], "gather-then-select": [3, -2, 2**32 + 1]}


def run(payload, target, inputs):
    with tempfile.TemporaryDirectory() as folder:
        command = ["heddle", "run", payload, "--target", target, "--device", "sim"]
        for i, array in enumerate(inputs):
            np.save(f"{folder}/{i}.npy", array)
            command += ["--input", f"{folder}/{i}.npy"]
        command += ["--output", f"{folder}/out.npy"]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.stderr if done.returncode else np.load(f"{folder}/out.npy")


payload = Path(sys.argv[1])
inputs, expect, error = CASES[payload.stem]
for target in ("sm_90a", "gfx942"):
    found = run(payload, target, inputs)
    assert isinstance(found, np.ndarray), found
    np.testing.assert_allclose(found, expect(*inputs), rtol=error)
    for last in STOPS.get(payload.stem, []):
        found = run(payload, target, [inputs[0], np.array([0, 0, 0, last])])
        assert re.search("an assertion fails: .*index.* out of range", str(found)), found
