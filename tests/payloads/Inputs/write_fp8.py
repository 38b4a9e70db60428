"""Prints functions that convert every code of each fp8 to f32 and f16, and every bf16 to it.

A bf16 has enough bits to land on each code, on each tie between two, and beside each tie.
"""


def write(name: str, bits: int, source: str, result: str, conversion: str) -> None:
    tensor = f"tensor<{2**bits}x{result}>"
    print(f"""
func.func @{name}() -> {tensor} {{
  %empty = tensor.empty() : {tensor}
  %r = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
      outs(%empty : {tensor}) {{
  ^bb0(%unused: {result}):
    %index = linalg.index 0 : index
    %code = arith.index_cast %index : index to i{bits}
    %x = arith.bitcast %code : i{bits} to {source}
    %y = arith.{conversion} %x : {source} to {result}
    linalg.yield %y : {result}
  }} -> {tensor}
  return %r : {tensor}
}}""")


for fp8 in ("f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ"):
    write(f"from_{fp8}", 8, fp8, "f32", "extf")
    write(f"half_from_{fp8}", 8, fp8, "f16", "extf")
    write(f"to_{fp8}", 16, "bf16", fp8, "truncf")
