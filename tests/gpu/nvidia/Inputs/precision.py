"""Judges products that lose bits against NumPy, for each way to an instruction."""

import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

random = np.random.default_rng(0)


def multiply(a, b, element, target, instruction, engines, stages=3):
    """a x b', in the simulator. `engines` has A's and B's."""
    (m, k), n = a.shape, len(b)
    types = [f"tensor<{m}x{k}x{element}>", f"tensor<{n}x{k}x{element}>", f"tensor<{m}x{n}xf32>"]
    maps = ", ".join(f"affine_map<(m, n, k) -> ({at})>" for at in ("m, k", "n, k", "m, n"))
    payload = f"""func.func @f(%a: {types[0]}, %b: {types[1]}, %c: {types[2]}) -> {types[2]} {{
      %r = linalg.matmul indexing_maps = [{maps}]
          ins(%a, %b : {types[0]}, {types[1]}) outs(%c : {types[2]}) -> {types[2]}
      return %r : {types[2]}
    }}"""
    schedule = f"""!op = !transform.any_op
    transform.named_sequence @__transform_main(%root: !op {{transform.readonly}}) {{
      %mm = transform.heddle.match_contraction in %root : (!op) -> !op
      %tile, %grid = transform.heddle.tile_to_blocks %mm [64, 32] : (!op) -> (!op, !op)
      %step, %k = transform.heddle.tile_k %tile 128 bytes : (!op) -> (!op, !op)
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
      transform.heddle.copy_with %a {engines[0]} : !op
      transform.heddle.copy_with %b {engines[1]} : !op
      transform.heddle.map_to_mma %op {instruction} warps [4, 1] : !op
      transform.heddle.pipeline %k stages {stages} : !op
      transform.yield
    }}"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "payload.mlir").write_text(payload)
        Path(folder, "schedule.mlir").write_text(schedule)
        command = ["heddle", "run", "payload.mlir", "--schedule", "schedule.mlir"]
        command += ["--target", target, "--device", "sim", "--output", "d.npy"]
        for name, array in {"a": a, "b": b, "c": np.zeros((m, n), np.float32)}.items():
            np.save(Path(folder, name), array)
            command += ["--input", f"{name}.npy"]
        subprocess.run(command, cwd=folder, check=True)
        return np.load(Path(folder, "d.npy"))


class Tf32(unittest.TestCase):
    def test_operands_are_rounded_to_the_nearest(self):
        # An odd low bit rules out ties, which some instructions break away from zero.
        a, b = (
            (np.float32(random.normal(size=(rows, 108))).view(np.uint32) | 1).view(np.float32)
            for rows in (60, 32)
        )

        def nearest(x):
            fraction, exponent = np.frexp(np.float64(x))
            return np.ldexp(np.round(fraction * 2**11), exponent - 11)

        for target, instruction, engines, stages in [
            ("sm_80", "mma_sync", ("cp_async", "cp_async"), 3),
            ("sm_80", "mma_sync", ("cp_async", "vector"), 2),
            ("sm_90a", "mma_sync", ("tma", "tma"), 3),
            ("sm_90a", "wgmma", ("tma", "vector"), 3),
            ("sm_90a", "wgmma", ("cp_async", "cp_async"), 3),
            ("sm_90a", "wgmma", ("vector", "cp_async"), 1),
        ]:
            with self.subTest(target=target, instruction=instruction, engines=engines):
                found = multiply(a, b, "f32", target, instruction, engines, stages)
                # Truncation is off by up to 0.03.
                np.testing.assert_allclose(found, nearest(a) @ nearest(b).T, rtol=0, atol=1e-4)


class Fp8(unittest.TestCase):
    def test_each_step_is_added_in_f32(self):
        """A running sum in 13 bits would drop every product of 0.5 once it passed 2^13."""
        # In each step, 448 and 127 ones meet 128 halves.
        a, b = (np.full((16, 8192), code, np.uint8) for code in (0x38, 0x30))
        a[:, ::128] = 0x7E
        for target, instruction in [("sm_89", "mma_sync"), ("sm_90a", "wgmma")]:
            with self.subTest(target):
                found = multiply(
                    a.view("V1"), b.view("V1"), "f8E4M3FN", target, instruction, ["cp_async"] * 2
                )
                np.testing.assert_array_equal(found, 64 * (448 + 127) / 2)


unittest.main()
