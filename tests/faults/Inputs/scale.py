"""Time and memory follow the size of the payload. Times are the processor's."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path


def write_layers(kind, count, size):
    """Every layer has the same weight. A residual one adds y / max(y), as a norm would."""
    t, v = f"tensor<{size}x{size}xf16>", f"tensor<{size}xf16>"
    out = f"outs(%e : {t})"
    layer = {
        "chain": "%x{j} = linalg.add ins(%x{i}, %w : {t}, {t}) {out} -> {t}",
        "products": "%x{j} = linalg.matmul ins(%x{i}, %w : {t}, {t}) outs(%z : {t}) -> {t}",
        "residual": """%y{i} = linalg.matmul ins(%x{i}, %w : {t}, {t}) outs(%z : {t}) -> {t}
          %s{i} = linalg.reduce {{arith.maximumf}} ins(%y{i} : {t}) outs(%one : {v})
            dimensions = [1]
          %b{i} = linalg.broadcast ins(%s{i} : {v}) {out} dimensions = [1]
          %d{i} = linalg.div ins(%y{i}, %b{i} : {t}, {t}) {out} -> {t}
          %x{j} = linalg.add ins(%x{i}, %d{i} : {t}, {t}) {out} -> {t}""",
    }[kind]
    layers = "\n".join(layer.format(i=i, j=i + 1, t=t, v=v, out=out) for i in range(count))
    yield f"""func.func @f(%x0: {t}, %w: {t}) -> {t} {{
      %e = tensor.empty() : {t}
      %z = arith.constant dense<0.0> : {t}
      %one = arith.constant dense<1.0> : {v}
      {layers}
      return %x{count} : {t}
    }}"""


def write_weights(count):
    """In pieces, since a child's peak of memory starts from this process's."""
    t = f"tensor<{count}xi8>"
    yield f"""func.func @f(%x: {t}) -> {t} {{
      %w = arith.constant dense_resource<w> : {t}
      %r = linalg.add ins(%x, %w : {t}, {t}) outs(%x : {t}) -> {t}
      return %r : {t}
    }}
    {{-# dialect_resources: {{ builtin: {{ w: "0x01000000"""
    yield from ["0107" * 512] * (count // 1024)
    yield '" } } #-}'


class Scale(unittest.TestCase):
    def measure(self, pieces, *command):
        """Seconds, and the most bytes in memory."""
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "f.mlir").open("w") as file:
                file.writelines(pieces)
            command = ["heddle", *command, "f.mlir", "--target=sm_80"]
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
            self.assertEqual(status, 0)
            return usage.ru_utime, usage.ru_maxrss * 1024

    def assert_linear(self, kind, count, size, *command):
        few, _ = self.measure(write_layers(kind, count, size), *command)
        many, _ = self.measure(write_layers(kind, 8 * count, size), *command)
        # A square would make it 64.
        self.assertLess(many / few, 16)

    def test_compile(self):
        for kind in ("products", "residual"):
            with self.subTest(kind):
                self.assert_linear(kind, 50, 4096, "compile", "--emit=build")

    def test_check(self):
        self.assert_linear("residual", 3, 32, "check")

    def test_long_chain(self):
        self.measure(write_layers("chain", 3000, 4096), "compile", "--quiet", "-o", "out")
        self.measure(write_layers("chain", 3000, 8), "check")

    def test_weights(self):
        count = 160 << 20
        _, least = self.measure(write_weights(1024), "compile", "-o", "out")
        _, most = self.measure(write_weights(count), "compile", "-o", "out")
        self.assertLess(most - least, 3 * count)


unittest.main()
