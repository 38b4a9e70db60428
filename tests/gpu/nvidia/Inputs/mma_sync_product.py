"""Prints a product: mma_sync_product.py MxNxK A B SUM [ta] [tb] [tc] [unsigned] [negated].

`ta`, `tb` and `tc` transpose a matrix. With `negated`, an elementwise op computes A.
"""

import sys

sizes, a_type, b_type, sum_type, *flags = sys.argv[1:]
size = dict(zip("mnk", sizes.split("x"), strict=True))
dims = [d[::-1] if flag in flags else d for d, flag in (("mk", "ta"), ("kn", "tb"), ("mn", "tc"))]
a, b, c = (
    f"tensor<{size[d[0]]}x{size[d[1]]}x{element}>"
    for d, element in zip(dims, (a_type, b_type, sum_type), strict=True)
)
maps = ", ".join(f"affine_map<(m, n, k) -> ({d[0]}, {d[1]})>" for d in dims)
cast = "{cast = #linalg.type_fn<cast_unsigned>}" if "unsigned" in flags else ""

print(f"func.func @product(%a: {a}, %b: {b}, %c: {c}) -> {c} {{")
lhs = "%a"
if "negated" in flags:
    lhs = "%negated"
    print(f"  %empty = tensor.empty() : {a}")
    print(f"  {lhs} = linalg.negf ins(%a : {a}) outs(%empty : {a}) -> {a}")
print(f"  %r = linalg.contract indexing_maps = [{maps}] {cast}")
print(f"      ins({lhs}, %b : {a}, {b}) outs(%c : {c}) -> {c}")
print(f"  return %r : {c}\n}}")
