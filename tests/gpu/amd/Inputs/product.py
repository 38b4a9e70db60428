"""Prints a matmul: product.py MxNxK A B SUM [ta] [tb] [unsigned].

`ta` and `tb` transpose an operand. A size may be `?`.
"""

import sys

sizes, a_type, b_type, sum_type, *flags = sys.argv[1:]
size = dict(zip("mnk", sizes.split("x"), strict=True))
a_dims = "km" if "ta" in flags else "mk"
b_dims = "nk" if "tb" in flags else "kn"


def tensor(dims: str, element: str) -> str:
    return f"tensor<{size[dims[0]]}x{size[dims[1]]}x{element}>"


a, b, c = tensor(a_dims, a_type), tensor(b_dims, b_type), tensor("mn", sum_type)
maps = ", ".join(f"affine_map<(m, n, k) -> ({x}, {y})>" for x, y in (a_dims, b_dims, "mn"))
cast = "{cast = #linalg.type_fn<cast_unsigned>}" if "unsigned" in flags else ""
print(f"""func.func @product(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
  %r = linalg.matmul indexing_maps = [{maps}] {cast} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
  return %r : {c}
}}""")
