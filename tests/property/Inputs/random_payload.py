"""Draws a contraction as a front end might write it, with its producers and its epilogue.

Its loops are m, n and k, and the batches b and h.
"""

from dataclasses import dataclass
from random import Random

from function import Function, Value, indexing_maps
from targets import BYTES, Target

# Whole tiles, aligned rows in ragged tiles, primes, and less than a tile.
SIZES = [
    (64, 128, 256),
    (16, 24, 48, 80, 136, 208),
    (31, 67, 97, 131, 257),
    (2, 3, 7, 12),
    (1,),
    (0,),
]
SIZE_WEIGHTS = [20, 35, 25, 11, 6, 3]


@dataclass(frozen=True)
class Payload:
    text: str
    shapes: list[str]
    # The type that the contraction multiplies.
    element: str
    # A static size is 0, so normalization leaves no contraction to schedule.
    is_empty: bool
    # Which of m and n the result has.
    sides: str
    # How many contractions share the first input and the epilogue.
    products: int


def arith(op: str, element: str) -> str:
    return f"arith.{op}{'i' if element.startswith('i') else 'f'}"


def draw_order(random: Random, dims: str) -> str:
    """An order in memory: the usual one, a transposed one, or any."""
    usual, transposed = dims, dims[:-2] + dims[-2:][::-1]
    return random.choices([usual, transposed, "".join(random.sample(dims, len(dims)))], [5, 4, 1])[
        0
    ]


def draw_memref(random: Random, f: Function, dims: str, element: str) -> Value:
    strides, stride, is_known = {}, random.choices([1, 2], [9, 1])[0], True
    for dim in reversed(draw_order(random, dims)):
        strides[dim] = str(stride) if is_known else "?"
        stride *= max(1, f.sizes[dim] + random.choice([0, 0, 1, 16, -f.sizes[dim] % 16]))
        is_known = is_known and dim not in f.dynamic and random.random() < 0.9
    offset = random.choice(["0", "0", "3", "64", "?"])
    layout = f"strided<[{', '.join(strides[dim] for dim in dims)}], offset: {offset}>"
    return f.argument(dims, element, layout)


def draw_tensor(random: Random, f: Function, dims: str, element: str) -> Value:
    """An argument, perhaps behind a transpose or a reshape."""
    kind = random.choices(["plain", "transpose", "reshape"], [6, 2, 1])[0]
    if kind == "transpose" and len(dims) > 1:
        return f.transpose(f.argument(dims[::-1], element), dims)
    if kind == "reshape" and len(dims) > 1 and not f.dynamic.intersection(dims):
        return f.reshaped_argument(dims, element)
    return f.argument(dims, element)


def draw_operand(random: Random, f: Function, dims: str, element: str) -> Value:
    """A tensor, perhaps computed by an elementwise producer."""
    kind = random.choices(["stored", "narrowed", "dequantized", "shifted"], [15, 1, 2, 2])[0]
    if kind == "narrowed" and element != "f32":
        wide, op = ("i32", "trunci") if element == "i8" else ("f32", "truncf")
        source = draw_tensor(random, f, dims, wide)
        body = f"%r = arith.{op} %x0 : {wide} to {element}"
        return f.elementwise([source], f.empty(dims, element), body)
    if kind == "dequantized" and BYTES[element] > 1:
        codes, scale = draw_tensor(random, f, dims, "i8"), f.argument(random.choice(dims), element)
        return f.elementwise(
            [codes, scale],
            f.empty(dims, element),
            f"%code = arith.sitofp %x0 : i8 to {element}",
            f"%r = arith.mulf %code, %x1 : {element}",
        )
    source = draw_tensor(random, f, dims, element)
    if kind == "shifted" and not element.startswith("f8"):
        # This makes the zeros past the end of K nonzero, unless they are masked afterwards.
        return f.elementwise(
            [source],
            f.empty(dims, element),
            f"%one = arith.constant {1 if element == 'i8' else 1.0} : {element}",
            f"%r = {arith('add', element)} %x0, %one : {element}",
        )
    return source


def draw_contraction(
    random: Random, f: Function, loops: str, a: Value, b: Value, c: Value
) -> Value:
    """One of the spellings that suit the operands."""
    maps = indexing_maps(loops, [a, b, c])
    named = {
        ("mk", "k", "m"): "matvec",
        ("k", "kn", "n"): "vecmat",
        ("mk", "kn", "mn"): "matmul",
        ("km", "kn", "mn"): f"matmul {maps}",
        ("mk", "nk", "mn"): f"matmul {maps}",
        ("km", "nk", "mn"): f"matmul {maps}",
        ("bmk", "bkn", "bmn"): "batch_matmul",
        ("bmk", "bnk", "bmn"): f"batch_matmul {maps}",
    }.get((a.dims, b.dims, c.dims), f"contract {maps}")
    if random.random() < 0.7:
        return f.structured(named, [a, b], c)

    body, factors = [], "%x0, %x1"
    if a.element != c.element:
        extend = random.choice(["extsi", "extui"]) if a.element == "i8" else "extf"
        body += [f"%w{i} = arith.{extend} %x{i} : {a.element} to {c.element}" for i in (0, 1)]
        factors = "%w0, %w1"
    body.append(f"%product = {arith('mul', c.element)} {factors} : {c.element}")
    body.append(f"%r = {arith('add', c.element)} %x2, %product : {c.element}")
    return f.generic(loops, [a, b], c, body)


def draw_consumer(random: Random, f: Function, x: Value) -> Value:
    element, out = x.element, f.empty(x.dims, x.element)
    kind = random.choice(["bias", "scale", "residual", "relu", "tanh", "convert", "convert"])
    if kind in ("bias", "scale", "residual"):
        dims = draw_order(random, x.dims) if kind == "residual" else random.choice(x.dims)
        body = f"%r = {arith('mul' if kind == 'scale' else 'add', element)} %x0, %x1 : {element}"
        return f.elementwise([x, f.argument(dims, element)], out, body)
    if element == "i32":
        return f.elementwise([x], f.empty(x.dims, "f32"), "%r = arith.sitofp %x0 : i32 to f32")
    if kind == "relu":
        zero = f"%zero = arith.constant 0.0 : {element}"
        return f.elementwise([x], out, zero, f"%r = arith.maximumf %x0, %zero : {element}")
    if kind == "tanh":
        return f.elementwise([x], out, f"%r = math.tanh %x0 : {element}")
    op, to = ("truncf", random.choice(["f16", "bf16"])) if element == "f32" else ("extf", "f32")
    return f.elementwise([x], f.empty(x.dims, to), f"%r = arith.{op} %x0 : {element} to {to}")


def draw_payload(random: Random, target: Target) -> Payload:
    element = random.choices(["f16", "bf16", "f32", "i8", *target.fp8], [5, 3, 4, 3, 1, 1])[0]
    accumulator = "i32" if element == "i8" else "f32"
    if BYTES[element] == 2 and random.random() < 0.2:
        accumulator = element

    batches = random.choices(["", "b", "bh"], [7, 2, 1])[0]
    sides = random.choices(["mn", "m", "n"], [18, 1, 1])[0]
    loops = batches + sides + "k"
    sizes = {dim: random.choice([1, 2, 2, 3]) for dim in batches}
    for dim in sides + "k":
        sizes[dim] = random.choice(random.choices(SIZES, SIZE_WEIGHTS)[0])
    dynamic = {dim for dim in loops if random.random() < 0.7} if random.random() < 0.3 else set()
    f = Function(sizes, dynamic)

    a_dims = draw_order(random, loops.replace("n", ""))
    has_shared_b = len(sides) == 2 and random.random() < 0.2
    b_dims = draw_order(random, ("" if has_shared_b else batches) + "k" + sides.replace("m", ""))
    c_dims = batches + sides if random.random() < 0.8 else draw_order(random, batches + sides)
    products = 1
    if random.random() < 0.15:
        a, b = draw_memref(random, f, a_dims, element), draw_memref(random, f, b_dims, element)
        c = draw_memref(random, f, c_dims, accumulator)
        if random.random() < 0.4:
            f.fill(c, 0)
        result = draw_contraction(random, f, loops, a, b, c)
    else:
        a, b = draw_operand(random, f, a_dims, element), draw_operand(random, f, b_dims, element)
        if random.random() < 0.2:
            c = f.argument(c_dims, accumulator)
        else:
            c = f.fill(f.empty(c_dims, accumulator), random.choices([0, 3], [9, 1])[0])
        result = draw_contraction(random, f, loops, a, b, c)
        if random.random() < 0.15:
            products = 2
            gate = draw_contraction(random, f, loops, a, f.argument(b_dims, element), c)
            body = f"%r = {arith('sub', accumulator)} %x0, %x1 : {accumulator}"
            result = f.elementwise([result, gate], f.empty(c_dims, accumulator), body)
        for _ in range(random.choice([0, 0, 1, 2, 3])):
            result = draw_consumer(random, f, result)

    is_empty = any(sizes[dim] == 0 and dim not in dynamic for dim in loops)
    return Payload(f.finish(result), f.dynamic_shapes(), element, is_empty, sides, products)
