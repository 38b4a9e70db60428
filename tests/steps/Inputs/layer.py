"""Prints a layer with a bias: layer.py MxNxK TYPE [nt] [gated] [negated].

A size may be `?`, and an M of 0 makes the first input a vector. With `gated`, a second product of
the same first input multiplies the result. With `negated`, an elementwise op computes that input.
The epilogue also adds each element's column, so a tile in the wrong place shows.
"""

import sys

sizes, narrow, *flags = sys.argv[1:]
size = dict(zip("mnk", sizes.split("x"), strict=True))
m = "" if size["m"] == "0" else "m"
wide, kind, zero = ("i32", "i", "0") if narrow == "i8" else ("f32", "f", "0.0")
a, b, c = m + "k", "nk" if "nt" in flags else "kn", m + "n"


def tensor(dims, element):
    return f"tensor<{''.join(size[d] + 'x' for d in dims)}{element}>"


def maps(loops, *operands):
    each = (f"affine_map<({', '.join(loops)}) -> ({', '.join(dims)})>" for dims in operands)
    return f"indexing_maps = [{', '.join(each)}]"


lhs, rhs, out, bias = tensor(a, narrow), tensor(b, narrow), tensor(c, wide), tensor("n", wide)
gated, negated = "gated" in flags, "negated" in flags
parallel = ", ".join(['"parallel"'] * len(c))
print(f"""func.func @layer(%a: {lhs}, %b: {rhs}, %gate: {rhs}, %c: {out}, %bias: {bias}) -> {out} {{
  {f"%x = linalg.negf ins(%a : {lhs}) outs(%a : {lhs}) -> {lhs}" if negated else ""}
  %zero = arith.constant {zero} : {wide}
  %zeros = linalg.fill ins(%zero : {wide}) outs(%c : {out}) -> {out}""")
for name, weights, init in [("p", "b", "c"), ("q", "gate", "zeros")][: 1 + gated]:
    print(f"""  %{name} = linalg.contract {maps(c + "k", a, b, c)}
      ins({"%x" if negated else "%a"}, %{weights} : {lhs}, {rhs}) outs(%{init} : {out}) -> {out}""")
    if name == "p":
        print(f"""  %biased = linalg.generic {{{maps(c, c, "n", c)}, iterator_types = [{parallel}]}}
      ins(%p, %bias : {out}, {bias}) outs(%zeros : {out}) {{
  ^bb0(%sum: {wide}, %shift: {wide}, %unused: {wide}):
    %index = linalg.index {len(c) - 1} : index
    %i = arith.index_cast %index : index to i32
    {"%f = arith.sitofp %i : i32 to f32" if kind == "f" else ""}
    %shifted = arith.add{kind} %sum, %shift : {wide}
    %y = arith.add{kind} %shifted, %{kind} : {wide}
    linalg.yield %y : {wide}
  }} -> {out}""")
if gated:
    print(f"  %r = linalg.mul ins(%biased, %q : {out}, {out}) outs(%zeros : {out}) -> {out}")
print(f"  return {'%r' if gated else '%biased'} : {out}\n}}")
