"""Writes attention in plain linalg, in the many ways that people and exporters do.

The batch is b. Each of the h heads of K and V serves g heads of Q, which together are H. The
queries are m and the keys n; Q and K have the width d, and V has e.
"""

from dataclasses import dataclass, field

from function import Function, Value
from random_products import multiply

LEAST = {"f32": "0xFF800000", "f16": "0xFC00", "bf16": "0xFF80"}
CAP, WINDOW, BLOCK = 5.0, 40, 24


@dataclass(frozen=True)
class Attention:
    sizes: dict[str, int]
    element: str = "f16"
    dynamic: set[str] = field(default_factory=set)
    # Whether the products have one batch, as PyTorch's have.
    is_flat: bool = True
    # Whether the heads lie inside the tokens.
    is_interleaved: bool = False
    # "rounded" to the element type after the product, "narrow" until the softmax, "exact", or
    # "widened" before the product.
    scores: str = "exact"
    # Of "cap", "bias" and "alibi".
    changes: tuple[str, ...] = ()
    # Of "causal", "window", "block", "padded" and "given".
    masks: tuple[str, ...] = ()
    # Key n is causal for the queries from n - shift on.
    shift: int = 0
    # "select" or "add" for -inf, "finite", or "after" to zero the powers instead.
    fill: str = "select"
    # "op", "passes", "logarithm", "late" to divide after the product, or "zeroed" to give a
    # wholly masked row zeros.
    softmax: str = "passes"
    # "shared" or "own" for a second result, by where its sum comes from.
    log_sum: str = ""


def cast(f: Function, x: Value, element: str) -> Value:
    if x.element == element:
        return x
    op = "extf" if element == "f32" else "truncf"
    body = f"%r = arith.{op} %x0 : {x.element} to {element}"
    return f.elementwise([x], f.empty(x.dims, element), body)


def apply(f: Function, ins: list[Value], *body: str) -> Value:
    """In `body`, T is the first input's element type."""
    lines = (line.replace(": T", f": {ins[0].element}") for line in body)
    return f.elementwise(ins, f.empty(ins[0].dims, ins[0].element), *lines)


def scale(f: Function, x: Value, factor: float) -> Value:
    return apply(f, [x], f"%c = arith.constant {factor:e} : T", "%r = arith.mulf %x0, %c : T")


def reduce(f: Function, x: Value, op: str, start: str) -> Value:
    out = f.fill(f.empty(x.dims[:-1], x.element), start)
    return f.generic(x.dims, [x], out, [f"%r = arith.{op} %x0, %x1 : {x.element}"])


def count(f: Function, dim: str) -> Value:
    body = ["%i = linalg.index 0 : index", "%r = arith.index_cast %i : index to i64"]
    return f.elementwise([], f.empty(dim, "i64"), *body)


def read_inputs(f: Function, form: Attention) -> list[Value]:
    """Q, K and V, each with the dimensions b and H first."""
    inputs = []
    for heads, rest in ("H", "md"), ("h", "nd"), ("h", "ne"):
        stored = f"b{rest[0]}{heads}{rest[1]}" if form.is_interleaved else f"b{heads}{rest}"
        inputs.append(f.argument(stored, form.element))
    for position, x in enumerate(inputs):
        rest = x.dims[1:].replace("h", "").replace("H", "")
        if form.scores == "widened":
            x = cast(f, x, "f32")
        if position == 0:
            x = f.transpose(x, "bH" + rest) if form.is_interleaved else x
        else:
            x = f.regroup(f.elementwise([x], f.empty("bhg" + rest, x.element)), "hg", "H")
        inputs[position] = x
    return inputs


def contract(f: Function, form: Attention, a: Value, b: Value, rest: str, depth: str) -> Value:
    if not form.is_flat:
        return multiply(f, f"bH{rest}{depth}", a, b, "bH" + rest)
    a, b = (f.regroup(x, "bH", "B") for x in (a, b))
    return f.regroup(multiply(f, f"B{rest}{depth}", a, b, "B" + rest), "bH", "B")


def build_mask(f: Function, form: Attention, kind: str) -> Value:
    """True where a key counts."""
    if kind == "given":
        return f.argument("bmn", "i1")
    if kind == "padded":
        ins = [count(f, "n"), f.argument("b", "i64")]
        return f.elementwise(ins, f.empty("bn", "i1"), "%r = arith.cmpi slt, %x0, %x1 : i64")
    number = {"causal": form.shift, "window": WINDOW, "block": BLOCK}[kind]
    body = {
        "causal": ["%d = arith.subi %x1, %x0 : i64", "%r = arith.cmpi sle, %d, %c : i64"],
        "window": ["%d = arith.subi %x0, %x1 : i64", "%r = arith.cmpi slt, %d, %c : i64"],
        "block": [
            "%i = arith.divsi %x0, %c : i64",
            "%j = arith.divsi %x1, %c : i64",
            "%r = arith.cmpi eq, %i, %j : i64",
        ],
    }[kind]
    ins = [count(f, "m"), count(f, "n")]
    return f.elementwise(ins, f.empty("mn", "i1"), f"%c = arith.constant {number} : i64", *body)


def change_scores(f: Function, form: Attention, x: Value) -> Value:
    if "cap" in form.changes:
        x = scale(f, apply(f, [scale(f, x, 1 / CAP)], "%r = math.tanh %x0 : T"), CAP)
    if "bias" in form.changes:
        x = apply(f, [x, f.argument("Hmn", x.element)], "%r = arith.addf %x0, %x1 : T")
    if "alibi" in form.changes:
        x = apply(
            f,
            [x, f.argument("H", x.element), count(f, "m"), count(f, "n")],
            "%d = arith.subi %x3, %x2 : i64",
            f"%far = arith.sitofp %d : i64 to {x.element}",
            "%c = arith.constant 0.03125 : T",
            "%near = arith.mulf %far, %c : T",
            "%slope = arith.mulf %near, %x1 : T",
            "%r = arith.addf %x0, %slope : T",
        )
    for kind in form.masks if form.fill != "after" else ():
        mask = build_mask(f, form, kind)
        finite = "-3.0e4" if x.element == "f16" else "-1.0e9"
        fill = f"%c = arith.constant {finite if form.fill == 'finite' else LEAST[x.element]} : T"
        if form.fill == "add":
            body = [fill, "%zero = arith.constant 0.0 : T", "%r = arith.select %x0, %zero, %c : T"]
            lines = (line.replace(": T", f": {x.element}") for line in body)
            added = f.elementwise([mask], f.empty(mask.dims, x.element), *lines)
            x = apply(f, [x, added], "%r = arith.addf %x0, %x1 : T")
        else:
            x = apply(f, [x, mask], fill, "%r = arith.select %x1, %x0, %c : T")
    return x


def raise_about(f: Function, x: Value, center: Value) -> Value:
    return apply(f, [x, center], "%d = arith.subf %x0, %x1 : T", "%r = math.exp %d : T")


def sum_powers(f: Function, form: Attention, x: Value) -> tuple[Value, Value, Value]:
    """The powers about the maximum, their sum, and the logarithm of the sum about 0."""
    most = reduce(f, x, "maximumf", LEAST["f32"])
    powers = raise_about(f, x, most)
    for kind in form.masks if form.fill == "after" else ():
        body = ["%c = arith.constant 0.0 : T", "%r = arith.select %x1, %x0, %c : T"]
        powers = apply(f, [powers, build_mask(f, form, kind)], *body)
    total = reduce(f, powers, "addf", "0.0")
    body = ["%l = math.log %x0 : T", "%r = arith.addf %l, %x1 : T"]
    return powers, total, apply(f, [total, most], *body)


def write_attention(form: Attention) -> tuple[Function, list[Value]]:
    sizes = form.sizes | {"H": form.sizes["h"] * form.sizes["g"]}
    f = Function(sizes, set(form.dynamic))
    f.derive("B", "b", f"s0 * {sizes['H']}", sizes["b"] * sizes["H"])
    q, k, v = read_inputs(f, form)
    factor = sizes["d"] ** -0.5
    if form.scores == "widened":
        x = contract(f, form, scale(f, q, factor**0.5), scale(f, k, factor**0.5), "mn", "d")
    else:
        x = contract(f, form, q, k, "mn", "d")
        x = x if form.scores == "exact" else cast(f, x, form.element)
        x = scale(f, x if form.scores == "narrow" else cast(f, x, "f32"), factor)
    x = cast(f, change_scores(f, form, x), "f32")

    divide = "%r = arith.divf %x0, %x1 : T"
    if form.softmax == "op":
        out = f.empty(x.dims, "f32")
        name = f"%p{len(f.lines)}"
        f.lines.append(
            f"{name} = linalg.softmax dimension(3) ins({x.name} : {x.type}) "
            f"outs({out.name} : {x.type}) -> {x.type}"
        )
        weights = Value(name, x.dims, "f32", x.type)
    else:
        weights, total, log_sum = sum_powers(f, form, x)
        if form.softmax == "logarithm":
            weights = raise_about(f, x, log_sum)
        elif form.softmax != "late":
            weights = apply(f, [weights, total], divide)
    if form.softmax == "zeroed":
        least = f"%c = arith.constant {LEAST['f32']} : f32"
        test = "%r = arith.cmpf oeq, %x0, %c : f32"
        is_empty = reduce(f, f.elementwise([x], f.empty(x.dims, "i1"), least, test), "andi", "1")
        zero = "%c = arith.constant 0.0 : T"
        weights = apply(f, [weights, is_empty], zero, "%r = arith.select %x1, %c, %x0 : T")
    y = contract(f, form, cast(f, weights, v.element), v, "me", "n")
    y = apply(f, [y, total], divide) if form.softmax == "late" else y
    results = [cast(f, y, form.element)]
    if form.log_sum:
        is_shared = form.log_sum == "shared" and form.softmax != "op"
        results.append(log_sum if is_shared else sum_powers(f, form, x)[2])
    return f, results
