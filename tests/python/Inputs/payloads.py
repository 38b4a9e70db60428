"""The payloads that the package's tests compile."""

MAP = "affine_map<(m, n) -> (m, n)>"

HALVES = """
func.func @halves(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %whole = tensor.dim %x, %c0 : tensor<?xf32>
  %half = tensor.dim %y, %c0 : tensor<?xf32>
  %twice = arith.addi %half, %half : index
  %fits = arith.cmpi eq, %whole, %twice : index
  cf.assert %fits, "x must be twice as long as y"
  return %y : tensor<?xf32>
}"""

LOOK_UP = """
func.func @look_up(%table: tensor<4xf32>, %position: i32) -> tensor<f32> {
  %empty = tensor.empty() : tensor<f32>
  %found = linalg.map outs(%empty : tensor<f32>) (%old: f32) {
    %index = arith.index_cast %position : i32 to index
    %element = tensor.extract %table[%index] : tensor<4xf32>
    linalg.yield %element : f32
  }
  return %found : tensor<f32>
}"""


def matmul(element="f16", m="?", k="?", n="?"):
    a, b, c = f"tensor<{m}x{k}x{element}>", f"tensor<{k}x{n}x{element}>", f"tensor<{m}x{n}xf32>"
    return f"""
    func.func @matmul(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %d = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %d : {c}
    }}"""


def sum_and_product(element):
    t = f"tensor<?x{element}>"
    return f"""
    func.func @both(%x: {t}, %y: {t}) -> ({t}, {t}) {{
      %sum = linalg.add ins(%x, %y : {t}, {t}) outs(%x : {t}) -> {t}
      %product = linalg.mul ins(%x, %y : {t}, {t}) outs(%x : {t}) -> {t}
      return %sum, %product : {t}, {t}
    }}"""


def transpose(element):
    x, y = f"tensor<2x3x{element}>", f"tensor<3x2x{element}>"
    return f"""
    func.func @transpose(%x: {x}) -> {y} {{
      %empty = tensor.empty() : {y}
      %y = linalg.transpose ins(%x : {x}) outs(%empty : {y}) permutation = [1, 0]
      return %y : {y}
    }}"""


def convert(shape, source, op, target):
    x, y = f"tensor<{shape}x{source}>", f"tensor<{shape}x{target}>"
    return f"""
    func.func @convert(%x: {x}) -> {y} {{
      %y = arith.{op} %x : {x} to {y}
      return %y : {y}
    }}"""


def scale(source="memref<?x?xf32, strided<[?, 1], offset: ?>>"):
    """y += x * factor + shift, in place."""
    target = "memref<?x?xf32, strided<[?, ?]>>"
    return f"""
    func.func @scale(%x: {source}, %factor: f32, %shift: i8, %y: {target}) {{
      linalg.generic {{indexing_maps = [{MAP}, {MAP}], iterator_types = ["parallel", "parallel"]}}
          ins(%x : {source}) outs(%y : {target}) {{
      ^bb0(%element: f32, %old: f32):
        %scaled = arith.mulf %element, %factor : f32
        %float = arith.sitofp %shift : i8 to f32
        %shifted = arith.addf %scaled, %float : f32
        %new = arith.addf %old, %shifted : f32
        linalg.yield %new : f32
      }}
      return
    }}"""
