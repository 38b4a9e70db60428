"""Pairs of scripts that differ in one place: `heddle check` refuses one, and accepts the other."""

import subprocess
import sys
from pathlib import Path

MATMUL = """
func.func @f(%a: tensor<6x7xf32>, %b: tensor<7x8xf32>, %c: tensor<6x8xf32>) -> tensor<6x8xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<6x7xf32>, tensor<7x8xf32>) outs(%c : tensor<6x8xf32>)
    -> tensor<6x8xf32>
  return %r : tensor<6x8xf32>
}"""
# Takes the name of the op that combines the elements.
REDUCE = """
func.func @f(%a: tensor<4x5xf32>, %c: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>],
                       iterator_types = ["reduction", "reduction"]}
      ins(%a : tensor<4x5xf32>) outs(%c : tensor<f32>) {
  ^bb0(%x: f32, %y: f32):
    %z = arith.$ %x, %y : f32
    linalg.yield %z : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}"""
# Takes the indices of B.
PRODUCT = """
func.func @f(%a: tensor<6x8xf32>, %b: tensor<8x8xf32>, %c: tensor<6x8xf32>) -> tensor<6x8xf32> {
  %r = linalg.contract indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
                                        affine_map<(i, j, k) -> ($)>,
                                        affine_map<(i, j, k) -> (i, j)>]
    ins(%a, %b : tensor<6x8xf32>, tensor<8x8xf32>) outs(%c : tensor<6x8xf32>) -> tensor<6x8xf32>
  return %r : tensor<6x8xf32>
}"""
# Takes the column that is read.
MIRROR = """
func.func @f(%a: tensor<4x5xf32>, %c: tensor<4x5xf32>) -> tensor<4x5xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, $)>, affine_map<(i, j) -> (i, j)>],
                       iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<4x5xf32>) outs(%c : tensor<4x5xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> tensor<4x5xf32>
  return %r : tensor<4x5xf32>
}"""
CONVOLUTION = """
func.func @f(%a: tensor<8xf32>, %b: tensor<3xf32>, %c: tensor<6xf32>) -> tensor<6xf32> {
  %r = linalg.conv_1d ins(%a, %b : tensor<8xf32>, tensor<3xf32>) outs(%c : tensor<6xf32>)
    -> tensor<6xf32>
  return %r : tensor<6xf32>
}"""
# Takes the buffer that the second loop reads, backwards.
SIBLINGS = """
func.func @f(%a: memref<4x2xf32>, %b: memref<4x2xf32>, %c: memref<4x2xf32>) {
  %pad = arith.constant 0.0 : f32
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %3 = arith.constant 3 : index
  %4 = arith.constant 4 : index
  scf.for %i = %0 to %4 step %1 {
    %x = vector.transfer_read %a[%i, %0], %pad : memref<4x2xf32>, vector<2xf32>
    vector.transfer_write %x, %b[%i, %0] : vector<2xf32>, memref<4x2xf32>
  }
  scf.for %i = %0 to %4 step %1 {
    %j = arith.subi %3, %i : index
    %x = vector.transfer_read %$[%j, %0], %pad : memref<4x2xf32>, vector<2xf32>
    vector.transfer_write %x, %c[%i, %0] : vector<2xf32>, memref<4x2xf32>
  }
  return
}"""
SOFTMAX = """
func.func @f(%a: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %r = linalg.softmax dimension(1) ins(%a : tensor<4x8xf32>) outs(%a : tensor<4x8xf32>)
    -> tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}"""
FILLED = MATMUL.replace("outs(%c", "outs(%start").replace(
    "  %r =",
    """  %zero = arith.constant 0.0 : f32
  %start = linalg.fill ins(%zero : f32) outs(%c : tensor<6x8xf32>) -> tensor<6x8xf32>
  %r =""",
)
# Takes what the sum starts from.
ADDED = FILLED.replace("outs(%start", "outs(%$").replace(
    "  return %r",
    """  %s = linalg.add ins(%r, %c : tensor<6x8xf32>, tensor<6x8xf32>) outs(%c : tensor<6x8xf32>)
    -> tensor<6x8xf32>
  return %s""",
)
# Takes the loop's end.
LOOP = """
func.func @f(%a: memref<4xf32>) {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %end = arith.constant $ : index
  scf.for %i = %0 to %end step %1 {
    %x = memref.load %a[%i] : memref<4xf32>
    %y = arith.negf %x : f32
    memref.store %y, %a[%i] : memref<4xf32>
  }
  return
}"""


def to(count):
    if count == 1:
        return " : (!op) -> !op\n"
    return f" : (!op) -> ({', '.join(['!op'] * count)})\n"


def match(handle, op, root="%root"):
    return f'{handle} = structured.match ops{{["{op}"]}} in {root}' + to(1)


OP = "%op = structured.match interface{LinalgOp} in %root" + to(1)
BUFFERIZE = "%new = bufferization.one_shot_bufferize %root {bufferize_function_boundaries = true}"
ZEROS = "padding_values = [0.0 : f32, 0.0 : f32, 0.0 : f32]"
LOOPS = match("%all", "scf.for") + "%first, %second = split_handle %all" + to(2)

TILE = "%t, %l = structured.tile_using_for %op tile_sizes [$]" + to(2)
FORALL = "%t, %l = structured.tile_using_forall %op $" + to(2)
PAD = "%r:3 = structured.pad %op pad_to_multiple_of [4] {$}" + to(3)
BUFFERED_TILE = TILE.replace("$", "4") + BUFFERIZE + to(1) + match("%tile", "linalg.matmul", "%new")

# The payload, the steps, what `$` stands for in the wrong and the right one, and the error.
CASES = [
    (MATMUL, OP + "%t, %l = structured.fuse %op tile_sizes [$]" + to(2), "-2", "2", "is negative"),
    (
        MATMUL,
        OP + "%t, %l = structured.tile_using_for %op tile_sizes [$]" + to(2),
        "2147483648",
        "100",
        "is too large",
    ),
    (
        MATMUL,
        OP + "%t, %l = structured.fuse %op tile_sizes [$] {use_forall}" + to(2),
        "0, 0, 2",
        "2, 0, 0",
        "dimension 2 is a reduction",
    ),
    (
        CONVOLUTION,
        OP + "%t, %l = structured.tile_using_forall %op num_threads [$]" + to(2),
        "5",
        "4",
        "a thread may be left with no work",
    ),
    (
        MATMUL,
        OP + "%parts = structured.split %op after 2 {dimension = $} : !op",
        "3",
        "2",
        "dimension 3 does not exist",
    ),
    (
        REDUCE,
        OP + "%t, %l = structured.tile_using_for %op tile_sizes [0, 2]" + to(2),
        "subf",
        "addf",
        "would change the order of a reduction",
    ),
    (
        REDUCE,
        OP + "%t = structured.interchange %op iterator_interchange = [1, 0]" + to(1),
        "subf",
        "maximumf",
        "would change the order of a reduction",
    ),
    (
        MATMUL,
        OP + "%r:4 = structured.tile_reduction_using_for %op by tile_sizes = [$, 0, 2]" + to(4),
        "2",
        "0",
        "dimension 0 is not a reduction",
    ),
    (
        REDUCE,
        OP + "%t = structured.pack %op packed_sizes = [0, 4]" + to(1),
        "maximumf",
        "addf",
        "padding reduction dimension 1 with zeros changes the result",
    ),
    (
        MATMUL,
        OP + f"%r:2 = structured.pad_tiling_interface %op to padding_sizes [$] {{{ZEROS}}}" + to(2),
        "4",
        "8",
        "padding size 4 is smaller than dimension 0",
    ),
    (
        PRODUCT,
        OP + "%g = structured.generalize %op" + to(1) + "%n = structured.specialize %g" + to(1),
        "j, k",
        "k, j",
        "would lose this contraction's transposes",
    ),
    (
        MATMUL,
        OP + "structured.vectorize %op vector_sizes [8, 8, $] : !op",
        "4096",
        "8",
        "has more than 65536 elements",
    ),
    (
        MATMUL,
        (OP + "%t, %l = structured.tile_using_for %op tile_sizes [2]" + to(2))
        + (BUFFERIZE + to(1) + match("%tile", "linalg.matmul", "%new"))
        + ("%p = structured.promote %tile {operands_to_promote = [$]}" + to(1)),
        "3",
        "0",
        "operand 3 does not exist",
    ),
    (
        SIBLINGS,
        LOOPS + "%l = loop.fuse_sibling %first into %second : (!op, !op) -> !op",
        "b",
        "a",
        "would reorder two accesses to one buffer",
    ),
    (
        SIBLINGS,
        LOOPS + "%l = cast %second : !op to !for\n"
        "%p = loop.pipeline %l {read_latency = 1} : (!for) -> !op",
        "c",
        "b",
        "cannot move to an earlier stage",
    ),
    (
        MATMUL,
        OP + "%a, %b = split_handle %op {$ fail_on_payload_too_small = false}" + to(2),
        "overflow_result = 1,",
        "",
        "the handle holds 1 op, but the step declares 2 results",
    ),
    (
        MATMUL,
        OP + '%f = get_parent_op %op {op_name = "$"}' + to(1),
        "func.fun",
        "func.func",
        "did you mean 'func.func'?",
    ),
    (
        MATMUL,
        OP
        + "%t, %l:2 = structured.tile_using_for %op tile_sizes [$, 5, 0]"
        + to(3)
        + "%r:4 = structured.tile_reduction_using_forall %t by num_threads = [0, 0, 2]"
        + to(4),
        "1",
        "2",
        "both a size of 1 and a dynamic size",
    ),
    (
        MIRROR,
        OP + "%t, %l = structured.tile_using_for %op tile_sizes [2, 0]" + to(2),
        "4 - j",
        "j floordiv 2",
        "can decrease, so every tile would read the wrong slice",
    ),
    (MATMUL, OP + TILE, "[2]", "2", "no GPU has scalable vectors"),
    (MATMUL, OP + TILE, "0, 0, 0, 2", "0, 0, 2", "given for a linalg.matmul"),
    (MIRROR, OP + TILE.replace("$", "0, 2"), "4 - j", "j", "dimension 1 cannot be tiled"),
    (SOFTMAX, match("%op", "linalg.softmax") + TILE, "0, 7", "0, 8", "softmax sums along"),
    (MATMUL, OP + FORALL, "tile_sizes [0, 0, 6]", "tile_sizes [0, 0, 7]", "is a reduction"),
    (MATMUL, OP + FORALL, "num_threads [0, 0, 2]", "num_threads [0, 0, 1]", "is a reduction"),
    (
        MATMUL,
        OP + FORALL.replace("$", "tile_sizes [2, 2] (mapping = [#gpu.block<x>$])"),
        "",
        ", #gpu.block<y>",
        "the mapping names 1 id for 2 loops",
    ),
    (
        FILLED,
        match("%op", "linalg.matmul") + "%t, %l = structured.fuse %op tile_sizes [$]" + to(2),
        "0, 0, 4",
        "0, 4, 0",
        "would start the sum again",
    ),
    (
        MATMUL,
        OP + PAD.replace("$", ZEROS + ", padding_dimensions = [$]"),
        "3",
        "2",
        "dimension 3 does not exist",
    ),
    # A 1 in A does no harm, where it meets a 0 in B.
    (
        MATMUL,
        OP
        + PAD.replace("$", "padding_values = [1.0 : f32, $, 0.0 : f32], padding_dimensions = [2]"),
        "1.0 : f32",
        "0.0 : f32",
        "padding reduction dimension 2",
    ),
    (
        REDUCE.replace("$", "maximumf"),
        OP + PAD.replace("$", "padding_values = [$ : f32, 0.0 : f32], padding_dimensions = [1]"),
        "-100.0",
        "0xFF800000",
        "padding reduction dimension 1",
    ),
    (
        MATMUL,
        OP + "structured.vectorize %op vector_sizes [6, 8, $] : !op",
        "6",
        "7",
        "vector size 6 is smaller than dimension 2",
    ),
    (
        MATMUL,
        (OP + FORALL.replace("$", "num_threads [4]"))
        + "structured.vectorize %t vector_sizes [$, 8, 7] : !op",
        "1",
        "2",
        "dimension 0",
    ),
    (
        MATMUL,
        OP + BUFFERED_TILE + "%p = structured.promote %tile {alignment = $}" + to(1),
        "8192",
        "4096",
        "is not a power of two up to 4096",
    ),
    (
        MATMUL,
        OP + BUFFERED_TILE + "%p = structured.promote %tile {operands_to_promote = [0, $]}" + to(1),
        "0",
        "1",
        "operand 0 is repeated",
    ),
    (
        LOOP,
        match("%l", "scf.for") + "loop.unroll_and_jam %l {factor = 2} : !op",
        "0",
        "2",
        "this loop has no iterations",
    ),
    (
        MATMUL,
        OP
        + '%f = get_parent_op %op {op_name = "func.func"}'
        + to(1)
        + '%g = apply_registered_pass "$" to %f'
        + to(1),
        "canonicalise",
        "canonicalize",
        "did you mean 'canonicalize'?",
    ),
    (
        ADDED,
        match("%f", "func.func")
        + "apply_patterns to %f { transform.apply_patterns.linalg.fold_add_into_dest } : !op",
        "c",
        "start",
        "sum starts from an argument",
    ),
    # Upstream's own failure, with what the step needs.
    (
        MATMUL,
        OP + "%r:4 = structured.split_reduction %op {split_factor = $}" + to(4),
        "2",
        "7",
        "needs one reduction dimension, of a static size that a split_factor above 1 divides",
    ),
]


def check(payload, steps, filling):
    """The run of `heddle check`, and the line of the last step."""
    lines = payload.replace("$", filling).splitlines()
    mode = "consumed" if BUFFERIZE in steps else "readonly"
    lines += ["!op = !transform.any_op", '!for = !transform.op<"scf.for">']
    lines += [f"transform.named_sequence @__transform_main(%root: !op {{transform.{mode}}}) {{"]
    for step in steps.replace("$", filling).splitlines():
        lines.append(
            step.replace("= ", "= transform.", 1) if step[0] == "%" else "transform." + step
        )
    Path(sys.argv[1]).write_text("\n".join([*lines, "transform.yield", "}"]))
    run = subprocess.run(["heddle", "check", sys.argv[1]], capture_output=True, text=True)
    return run, len(lines)


failures = 0
for payload, steps, wrong, right, message in CASES:
    refused, line = check(payload, steps, wrong)
    error = refused.stderr.partition("\n")[0]
    accepted, _ = check(payload, steps, right)
    if refused.returncode != 1 or f".mlir:{line}:" not in error or message not in error:
        print(f"expected '{message}' at line {line}, but found: {error}")
        failures += 1
    if accepted.returncode != 0:
        print(f"the sound twin of '{message}' is refused: {accepted.stderr}")
        failures += 1
sys.exit(failures)
