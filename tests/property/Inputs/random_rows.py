"""Draws reductions with the elementwise ops before and after them, and schedules for those.

The loops are a, b and c, of which any may be reduced.
"""

from random import Random

from function import Function, Value
from random_payload import arith, draw_order
from random_schedule import format_script
from targets import Target

# Less than a warp, whole tiles, primes, and more than the drawn tiles hold.
LENGTHS = [1, 3, 16, 24, 64, 67, 256, 331, 768, 1000, 2500]
OTHERS = [1, 2, 3, 8, 13, 32, 70]
MINUS_INFINITY = {"f32": "0xFF800000", "f16": "0xFC00", "bf16": "0xFF80"}


def draw_argmax(random: Random, f: Function, x: Value, kept: str, loop: int) -> list[Value]:
    """As PyTorch, TOSA or a search for the last of equals writes it."""
    is_float, order = x.element != "i32", random.choice(["gt", "gt", "lt", "ge"])
    best = f.fill(f.empty(kept, x.element), 1 if order == "lt" else -1)
    larger = "maximumf" if is_float else "maxsi"
    update = f"arith.{larger.replace('max', 'min') if order == 'lt' else larger} %x0, %x1"
    body = [
        f"%at = linalg.index {loop} : index",
        "%position = arith.index_cast %at : index to i64",
        f"%wins = {arith('cmp', x.element)} {'o' if is_float else 's'}{order}, %x0, %x1"
        f" : {x.element}",
        f"%r0 = {random.choice([update, 'arith.select %wins, %x0, %x1'])} : {x.element}",
        "%r1 = arith.select %wins, %position, %x2 : i64",
    ]
    return f.reduce_to_several(x.dims, x, [best, f.fill(f.empty(kept, "i64"), 0)], body)


def draw_reduction(random: Random, f: Function, x: Value, kept: str) -> Value:
    if x.element == "i32":
        op, start = random.choice(
            [("addi", 5), ("maxsi", -9), ("minui", -1), ("xori", 0), ("andi", -1)]
        )
    else:
        lowest = MINUS_INFINITY[x.element]
        op, start = random.choice([("addf", 0), ("addf", 3), ("maximumf", lowest), ("minnumf", 1)])
    out = f.fill(f.empty(kept, x.element), start)
    return f.generic(x.dims, [x], out, [f"%r = arith.{op} %x0, %x1 : {x.element}"])


def draw_step(random: Random, f: Function, x: Value, other: Value) -> Value:
    """An elementwise op that takes in the other value."""
    larger = "arith.maxsi" if x.element == "i32" else "arith.maximumf"
    op = random.choice([arith("add", x.element), arith("sub", x.element), larger])
    return f.elementwise(
        [x, other], f.empty(x.dims, x.element), f"%r = {op} %x0, %x1 : {x.element}"
    )


def draw_reductions(random: Random, f: Function, x: Value, kept: str, count: int) -> list[Value]:
    """All that is computed on the way, any of which may be returned."""
    values = []
    for _ in range(count):
        if random.random() < 0.3:
            dims = random.choice([x.dims, x.dims[-1], draw_order(random, x.dims)])
            values.append(x := draw_step(random, f, x, f.argument(dims, x.element)))
        length = f.sizes[x.dims[-1]]
        if random.random() < 0.1 and length > 1 and x.dims[-1] not in f.dynamic:
            x = f.rotate(x, random.choice([length // 2, 1]))
        values.append(row := draw_reduction(random, f, x, kept))
        if random.random() < 0.2:
            values.append(row := draw_step(random, f, row, draw_reduction(random, f, x, kept)))
        if random.random() < 0.8:
            row = f.keep_dimension(row) if random.random() < 0.5 else row
            values.append(x := draw_step(random, f, x, row))
    return values


def draw_schedule(random: Random) -> str:
    steps = ["%all = transform.heddle.match_reduction in %root : (!op) -> !op"]
    if random.random() < 0.3:
        parts = random.choice([2, 3, 8, 70])
        steps += [
            f"%parts = transform.heddle.split_k %all {parts} : (!op) -> !op",
            "%rest = transform.heddle.match_reduction in %root : (!op) -> !op",
        ]
    tile = [random.choice([1, 1, 2, 3, 8, 32]), random.choice([8, 32, 64, 96, 256])]
    steps.append(
        f"%tile, %grid = transform.heddle.tile_to_blocks {steps[-1].split()[0]} {tile}"
        " : (!op) -> (!op, !op)"
    )
    if random.random() < 0.25:
        step = random.choice([8, 32, 48])
        steps.append(f"%step, %k = transform.heddle.tile_k %tile {step} : (!op) -> (!op, !op)")
    if random.random() < 0.2:
        steps.append("transform.heddle.persist %grid group 2 : !op")
    return format_script(steps)


def draw_rows(random: Random, target: Target) -> tuple[Function, list[Value], str]:
    dims = random.choice(["c", "bc", "bc", "bc", "abc"])
    reduced = random.choice([dims[-1]] * 3 + [dims[0], dims[-2:], dims[0] + dims[-1]])
    kept = "".join(dim for dim in dims if dim not in reduced)
    sizes = {dim: random.choice(LENGTHS if dim == reduced[-1] else OTHERS) for dim in dims}
    if len(dims) == 3:
        sizes["a" if reduced[-1] != "a" else "b"] = random.choice([1, 2, 5])
    dynamic = {dim for dim in dims if random.random() < 0.6} if random.random() < 0.35 else set()
    if dynamic and random.random() < 0.1:
        sizes[min(dynamic)] = 0
    f = Function(sizes, dynamic)
    x = f.argument(dims, random.choice(["f32", "f32", "f16", "bf16", "i32"]))
    if random.random() < 0.15:
        x = f.transpose(x, draw_order(random, dims))

    if random.random() < 0.2:
        values = draw_argmax(random, f, x, kept, x.dims.index(reduced[-1]))
        if random.random() < 0.3:
            values.append(draw_step(random, f, x, values[0]))
    else:
        values = draw_reductions(random, f, x, kept, random.choice([1, 1, 2, 3]))
    results = [value for value in values[:-1] if random.random() < 0.3] + values[-1:]
    return f, results, draw_schedule(random)
