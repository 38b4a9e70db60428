"""Scripts that swap a product of the given M, N and K for a faulty branch, and then schedule it."""

import re
import subprocess
import sys

m, n, k = map(int, sys.argv[1:])
A, B = f"tensor<{m}x{k}xf16>", f"tensor<{k}x{n}xf16>"
WIDE = f"tensor<{m}x{n}xf32>"
MAPS = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in ("m, k", "k, n", "m, n"))


def overwrite(result, source, tensor, number, offsets, sizes):
    part = f"tensor<{sizes[0]}x{sizes[1]}x{tensor[-4:]}"
    return f"""%part = arith.constant dense<{number}> : {part}
      {result} = tensor.insert_slice %part into {source}{offsets} {sizes} [1, 1]
        : {part} into {tensor}"""


def multiply(result, a="%a"):
    return f"""%zero = arith.constant dense<0.0> : {WIDE}
      {result} = linalg.matmul ins({a}, %b : {A}, {B}) outs(%zero : {WIDE}) -> {WIDE}
    """


FAULTS = {
    "wrong tile": multiply("%c") + overwrite("%r", "%c", WIDE, "0.0", [m // 3, n // 2], [8, 8]),
    "NaN": multiply("%c") + overwrite("%r", "%c", WIDE, "0x7FC00000", [m // 2, n // 3], [1, 1]),
    "dropped term": overwrite("%less", "%a", A, "0.0", [0, k // 3], [m, 1])
    + multiply("%r", "%less"),
    "narrow sum": f"""%zero = arith.constant dense<0.0> : {WIDE}
      %r = linalg.generic {{indexing_maps = [{MAPS}],
                           iterator_types = ["parallel", "parallel", "reduction"]}}
          ins(%a, %b : {A}, {B}) outs(%zero : {WIDE}) {{
      ^bb0(%x: f16, %y: f16, %sum: f32):
        %narrow = arith.truncf %sum : f32 to f16
        %next = math.fma %x, %y, %narrow : f16
        %wide = arith.extf %next : f16 to f32
        linalg.yield %wide : f32
      }} -> {WIDE}""",
}


def run(other, *command):
    text = f"""func.func @f(%a: {A}, %b: {B}) -> {WIDE} {{
      %true = arith.constant true
      %result = scf.if %true -> {WIDE} {{
        {multiply("%r")}
        scf.yield %r : {WIDE}
      }} else {{
        {other}
        scf.yield %r : {WIDE}
      }}
      return %result : {WIDE}
    }}
    !op = !transform.any_op
    transform.named_sequence @__transform_main(%root: !op {{transform.readonly}}) {{
      %if = transform.structured.match ops{{["scf.if"]}} in %root : (!op) -> !op
      transform.scf.take_assumed_branch %if take_else_branch : (!op) -> ()
      transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
      transform.yield
    }}"""
    command = ["heddle", *command, "-", "--target", "sm_80"]
    return subprocess.run(command, input=text, capture_output=True, text=True)


for command in (["check"], ["compile", "--emit=ptx"]):
    done = run(multiply("%r"), *command)
    assert done.returncode == 0, done.stderr
    for fault, body in FAULTS.items():
        done = run(body, *command)
        assert done.returncode == 1 and ".entry" not in done.stdout, (fault, done.stdout)
        assert re.search("changed the result|gives a wrong result", done.stderr), (
            fault,
            done.stderr,
        )
