"""Asks stock MLIR whether a script keeps its payload's result. Nothing of Heddle's takes part."""

import math
import re
import shutil
import subprocess
from pathlib import Path
from random import Random

LOWERING = """--canonicalize --lower-vector-mask --convert-tensor-to-linalg
    --generate-runtime-verification
    --one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops --scf-forall-to-for
    --lower-vector-multi-reduction --convert-vector-to-scf --expand-strided-metadata --lower-affine
    --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts"""


def run(text: str, *command: str) -> str:
    limited = ["prlimit", "--cpu=5", f"--data={2 << 30}", "--core=0", *command]
    return subprocess.check_output(limited, input=text, text=True, stderr=subprocess.DEVNULL)


def get_shape(kind: str) -> list[int]:
    return [int(size) for size in re.findall(r"(\d+)x", kind)]


def write_constant(name: str, kind: str, low: int, high: int) -> str:
    """Makes %name, a tensor or a buffer of random integers."""
    random, shape = Random(name), get_shape(kind)
    numbers = [float(random.randint(low, high)) for _ in range(math.prod(shape))]
    flat, whole = f"tensor<{len(numbers)}xf32>", kind.replace("memref", "tensor")
    last = "tensor.cast" if kind == whole else "bufferization.to_buffer"
    return f"""%{name}.flat = arith.constant dense<{numbers}> : {flat}
        %{name}.whole = tensor.expand_shape %{name}.flat [{list(range(len(shape)))}]
          output_shape {shape} : {flat} into {whole}
        %{name}.copy = bufferization.alloc_tensor() copy(%{name}.whole) : {whole}
        %{name} = {last} %{name}.copy : {whole} to {kind}\n"""


def hash_result(module: str, low: int, high: int) -> str:
    """A random combination of the elements that @f returns, for inputs in the range."""
    signature = re.search(r"func.func @f\((.*)\) -> (\w+<.*?>)", module)
    assert signature
    kinds, result = re.findall(r"\w+<.*?>", signature[1]), signature[2]
    names = [f"a{i}" for i in range(len(kinds))]
    loops = ", ".join("ijk"[: len(get_shape(result))])
    each, whole = f"affine_map<({loops}) -> ({loops})>", result.replace("memref", "tensor")
    read = "tensor.cast %r" if result == whole else "bufferization.to_tensor %r restrict"
    main = f"""func.func @main() -> i64 {{
        {"".join(write_constant(*each, low, high) for each in zip(names, kinds, strict=True))}
        {write_constant("weights", whole, 1, 1000)}
        %r = call @f(%{", %".join(names)}) : ({", ".join(kinds)}) -> {result}
        %found = {read} : {result} to {whole}
        %zero = arith.constant dense<0.0> : tensor<f64>
        %sum = linalg.contract indexing_maps = [{each}, {each}, affine_map<({loops}) -> ()>]
          ins(%found, %weights : {whole}, {whole}) outs(%zero : tensor<f64>) -> tensor<f64>
        %number = tensor.extract %sum[] : tensor<f64>
        %bits = arith.bitcast %number : f64 to i64
        return %bits : i64
    }}\n"""
    module = module.replace("func.func @f(", main + "func.func @f(", 1)
    lowered = run(module, "mlir-opt", *LOWERING.split())
    llvm = Path(shutil.which("mlir-opt") or "").resolve().parents[1]
    library = f"--shared-libs={llvm}/lib/libmlir_c_runner_utils.so"
    return run(lowered, f"{llvm}/bin/mlir-runner", "--entry-point-result=i64", library)


def is_right(payload: str, script: str) -> bool:
    """False also where stock MLIR refuses the script, or cannot run what it leaves."""
    try:
        scheduled = run(payload + script, "mlir-opt", "--transform-interpreter")
        scheduled = scheduled[: scheduled.index("module attributes {transform.")] + "}"
        # Only negative inputs show zeros that are padded into a maximum.
        return all(
            hash_result(scheduled, *limits) == hash_result(payload, *limits)
            for limits in ((-9, 9), (-9, -1))
        )
    except subprocess.CalledProcessError:
        return False
