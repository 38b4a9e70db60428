"""Writes small payloads, and runs them in the simulator of the target that is given."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

TARGET = sys.argv.pop(1)
random = np.random.default_rng(0)

# By code, from the OCP Microscaling Formats specification.
F4 = np.float32([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
SCALES = np.float32([*(2.0**power for power in range(-127, 128)), np.nan])
VALUES = {"i4": np.int8([*range(8), *range(-8, 0)]), "i2": np.int8([0, 1, -2, -1]), "f4E2M1FN": F4}


def draw(element, *shape):
    return np.asarray(random.choice(VALUES[element], shape))


def tensor(shape, element):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def elementwise(shape, inputs, results, body):
    """`body` reads %x0, %x1 and so on, and defines %y0, %y1 and so on."""

    def each(text, types):
        return ", ".join(text.format(i=i, e=e, t=tensor(shape, e)) for i, e in enumerate(types))

    dims = ", ".join(f"d{i}" for i in range(len(shape)))
    maps = each(f"affine_map<({dims}) -> ({dims})>", inputs + results)
    lines = [f"func.func @f({each('%a{i}: {t}', inputs)}) -> ({each('{t}', results)}) {{"]
    dynamic = [dim for dim, size in enumerate(shape) if size == "?"]
    for dim in dynamic:
        lines.append(f"%c{dim} = arith.constant {dim} : index")
        lines.append(f"%n{dim} = tensor.dim %a0, %c{dim} : {tensor(shape, inputs[0])}")
    sizes = ", ".join(f"%n{dim}" for dim in dynamic)
    lines += [f"%e{i} = tensor.empty({sizes}) : {tensor(shape, e)}" for i, e in enumerate(results)]
    iterators = ", ".join(['"parallel"'] * len(shape))
    return f"""{chr(10).join(lines)}
      {each("%r{i}", results)} = linalg.generic
          {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}
          ins({each("%a{i}", inputs)} : {each("{t}", inputs)})
          outs({each("%e{i}", results)} : {each("{t}", results)}) {{
      ^bb0({each("%x{i}: {e}", inputs)}, {each("%o{i}: {e}", results)}):
        {body}
        linalg.yield {each("%y{i}", results)} : {each("{e}", results)}
      }} -> ({each("{t}", results)})
      return {each("%r{i}", results)} : {each("{t}", results)}
    }}"""


def heddle(command, payload, inputs=(), options=()):
    """The finished process. Its standard error has the messages."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{i}.npy") for i in range(len(inputs))]
        for file, array in zip(files, inputs, strict=True):
            np.save(file, array)
        words = ["heddle", command, "-", "--target", TARGET, *options]
        words += [f"--input={file}" for file in files]
        return subprocess.run(words, input=payload, text=True, capture_output=True)


def run(payload, *inputs, results=1):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{i}.npy") for i in range(results)]
        options = ["--device", "sim", *(f"--output={file}" for file in files)]
        done = heddle("run", payload, inputs, options)
        assert done.returncode == 0, done.stderr
        outputs = [np.load(file) for file in files]
    return outputs[0] if results == 1 else outputs


def check(payload, *options):
    done = heddle("check", payload, options=options)
    assert done.returncode == 0, done.stdout + done.stderr


def assert_same(found, wanted):
    """Tells the two zeros apart, but no NaN from another."""
    np.testing.assert_array_equal(found, wanted)
    assert found.shape == np.shape(wanted)
    np.testing.assert_array_equal(np.signbit(found[found == 0]), np.signbit(wanted[found == 0]))
