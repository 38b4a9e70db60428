"""Draws products that take more than one loop for a side, or more than one op: convolutions,
einsums, and chains. Each comes with a schedule."""

from dataclasses import replace
from random import Random

from function import Function, Value
from random_payload import arith, draw_consumer, draw_operand, draw_order
from random_rows import draw_reductions
from random_schedule import draw_product_steps, format_script
from targets import Target

Drawn = tuple[Function, list[Value], str]

FLATTEN = [
    "%ops = transform.structured.match interface{LinalgOp} in %root : (!op) -> !op",
    "%mm0 = transform.heddle.flatten %ops : (!op) -> !op",
]


def multiply(f: Function, loops: str, a: Value, b: Value, dims: str) -> Value:
    wide = "i32" if a.element == "i8" else "f32"
    body, factors = [], "%x0, %x1"
    if a.element != wide:
        extend = "extsi" if wide == "i32" else "extf"
        body += [f"%w{i} = arith.{extend} %x{i} : {a.element} to {wide}" for i in (0, 1)]
        factors = "%w0, %w1"
    body.append(f"%product = {arith('mul', wide)} {factors} : {wide}")
    body.append(f"%r = {arith('add', wide)} %x2, %product : {wide}")
    return f.generic(loops, [a, b], f.fill(f.empty(dims, wide), 0), body)


def draw_epilogue(random: Random, f: Function, x: Value, dims: str) -> Value:
    """Of `dims`, an argument may have any."""
    for _ in range(random.choice([0, 1, 2])):
        if random.random() < 0.5 or dims != x.dims:
            bias = f.argument(random.choice(dims), x.element)
            body = f"%r = {arith('add', x.element)} %x0, %x1 : {x.element}"
            x = f.elementwise([x, bias], f.empty(x.dims, x.element), body)
        else:
            x = draw_consumer(random, f, x)
    return f.transpose(x, draw_order(random, x.dims)) if random.random() < 0.15 else x


def draw_convolution(random: Random, target: Target) -> Drawn:
    """The image is h, w, d, or H, W, D once padded. Its windows r, s, t give the pixels p, q, u."""
    rank = random.choice([1, 2, 2, 2, 3])
    image, padded, taps, pixels = (names[:rank] for names in ("hwd", "HWD", "rst", "pqu"))
    is_depthwise = random.random() < 0.15
    groups = "g" if is_depthwise or random.random() < 0.2 else ""
    channels, filters = ("", "") if is_depthwise else ("c", "f")
    sizes = {
        "n": random.choice([1, 2, 3]),
        "g": random.choice([8, 20] if is_depthwise else [2, 3]),
        "c": random.choice([1, 3, 8, 16, 24, 64]),
        "f": random.choice([8, 16, 40, 67]),
    }
    dynamic = {dim for dim in "ncfh" if random.random() < 0.5} if random.random() < 0.3 else set()
    f = Function(sizes, dynamic)
    low, high, indices = {}, {}, {}
    for whole, wider, tap, pixel in zip(image, padded, taps, pixels, strict=True):
        sizes[tap] = random.choice([1, 2, 3, 3, 5, 8] if rank < 3 else [1, 2, 3])
        stride, dilation = random.choice([1, 1, 2, sizes[tap]]), random.choice([1, 1, 1, 2])
        low[whole], high[whole] = random.choice([(0, 0), (1, 1), (1, 1), (0, 2)])
        reach, extra = (sizes[tap] - 1) * dilation + 1, low[whole] + high[whole]
        sizes[whole] = reach + random.choice([[0, 13, 64, 150], [0, 3, 7, 14], [0, 1, 4]][rank - 1])
        f.derive(wider, whole, f"s0 + {extra}", sizes[whole] + extra)
        count = (sizes[wider] - reach) // stride + 1
        f.derive(pixel, whole, f"(s0 + {extra - reach}) floordiv {stride} + 1", count)
        indices[wider] = f"{pixel} * {stride} + {tap} * {dilation}"

    def arrange(is_last: bool, space: str, features: str) -> str:
        return "n" + (space + groups + features if is_last else groups + features + space)

    element, is_last = random.choice(["f16", "f16", "bf16", "f32", "i8"]), random.random() < 0.5
    x = draw_operand(random, f, arrange(is_last, image, channels), element)
    number = random.choices([0, 1], [9, 1])[0]
    amounts = ([side.get(dim, 0) for dim in x.dims] for side in (low, high))
    x = f.pad(
        x,
        arrange(is_last, padded, channels),
        *amounts,
        str(number if element == "i8" else float(number)),
    )
    x = replace(x, indices=tuple(indices.get(dim, dim) for dim in x.dims))
    orders = [filters + channels + taps, taps + channels + filters, filters + taps + channels]
    w = f.argument(groups + random.choice(orders), element)
    dims = arrange(is_last, pixels, filters)
    y = multiply(f, dims + taps + channels, x, w, dims)
    y = draw_epilogue(random, f, y, groups + filters)

    if is_depthwise:
        tile = [random.choice([1, 4, 16]), random.choice([8, 64])]
        steps = [
            *FLATTEN,
            f"%tile, %grid = transform.heddle.tile_to_blocks %mm0 {tile} : (!op) -> (!op, !op)",
        ]
        return f, [y], format_script(steps)
    narrow = replace(target, engines=tuple(e for e in target.engines if e != "tma"))
    return f, [y], format_script([*FLATTEN, *draw_product_steps(random, narrow, element)])


def draw_einsum(random: Random, target: Target) -> Drawn:
    """The batches are b, the rows m and i, the columns n and j, and K is k and l."""
    rows, columns, depth = (random.choice([both[0], both, both]) for both in ("mi", "nj", "kl"))
    batches = random.choice(["", "", "b"])
    loops = batches + rows + columns + depth
    sizes = {
        dim: random.choice([1, 2, 3, 7, 8, 16] if dim in "bmnk" else [1, 5, 8, 16, 24])
        for dim in loops
    }
    dynamic = {dim for dim in loops if random.random() < 0.5} if random.random() < 0.3 else set()
    f = Function(sizes, dynamic)

    def order(dims: str) -> str:
        return random.choice([dims, "".join(random.sample(dims, len(dims)))])

    element = random.choice(["f16", "bf16", "f32", "i8"])
    a = draw_operand(random, f, order(batches + rows + depth), element)
    b = draw_operand(random, f, order(batches + depth + columns), element)
    y = multiply(f, loops, a, b, order(batches + rows + columns))
    steps = [*FLATTEN, *draw_product_steps(random, target, element)]
    return f, [draw_epilogue(random, f, y, y.dims)], format_script(steps)


def draw_chain(random: Random, target: Target) -> Drawn:
    """A product of m by n, perhaps reductions along n, and perhaps a product of m by j."""
    batches = random.choice(["", "", "b"])
    sizes = {
        "b": 2,
        "m": random.choice([1, 16, 70, 128]),
        "k": random.choice([16, 40, 64, 131]),
        "n": random.choice([8, 24, 64, 100, 128]),
        "j": random.choice([16, 50, 64, 128, 136]),
    }
    f = Function(sizes, {dim for dim in "bmk" if random.random() < 0.15})
    element = random.choice(["f16", "bf16"])
    a, b = (f.argument(draw_order(random, batches + dims), element) for dims in ("mk", "kn"))
    values = [multiply(f, batches + "mnk", a, b, batches + "mn")]
    has_second = random.random() < 0.6
    count = random.choice([0, 0, 1] if has_second else [1, 2])
    values += draw_reductions(random, f, values[0], batches + "m", count)
    if has_second:
        x = [value for value in values if "n" in value.dims][-1]
        x = f.elementwise(
            [x], f.empty(x.dims, element), f"%r = arith.truncf %x0 : f32 to {element}"
        )
        w = f.argument(draw_order(random, batches + "nj"), element)
        values.append(multiply(f, batches + "mjn", x, w, batches + "mj"))
    results = [value for value in values[:-1] if random.random() < 0.15] + values[-1:]

    instruction = random.choice(target.instructions)
    grids = {"wgmma": [[4, 1], [4, 2]], "tcgen05": [[4, 1], [4, 2]], "mfma32": [[2, 2], [2, 1]]}
    warps = random.choice(grids.get(instruction, [[2, 2], [4, 1], [1, 4]]))
    engine = random.choice(target.engines)
    columns = 64 if sizes["n"] <= 64 else 128
    steps = [
        "%all = transform.heddle.match_contraction in %root : (!op) -> !op",
        f"%tiles, %grid = transform.heddle.tile_to_blocks %all [64, {columns}] whole_rows"
        " : (!op) -> (!op, !op)",
        "%first, %second = transform.split_handle %tiles : (!op) -> (!op, !op)"
        if has_second
        else "%first = transform.cast %tiles : !op to !op",
        "%step, %k = transform.heddle.tile_k %first 32 : (!op) -> (!op, !op)",
        "%op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)",
        f"transform.heddle.map_to_mma %op {instruction} warps {warps} : !op",
        f"transform.heddle.copy_with %a, %b {engine} : !op, !op",
        f"transform.heddle.pipeline %k stages {random.choice([1, 2])} : !op",
    ]
    if has_second:
        tiled = "%second"
        if target.shared_kib < 99 or random.random() < 0.4:
            tiled = "%part"
            steps.append("%part, %n = transform.heddle.tile_k %second 64 : (!op) -> (!op, !op)")
        steps += [
            f"%last, %c, %d = transform.heddle.promote_operands {tiled} [0, 1]"
            " : (!op) -> (!op, !op, !op)",
            f"transform.heddle.map_to_mma %last {instruction} warps {warps} : !op",
            f"transform.heddle.copy_with %d {random.choice([engine, 'vector'])} : !op",
        ]
    choices = ["persist %grid group 2", "stage_result %grid vector", "fetch_ahead %grid"]
    if not has_second:
        choices.append("stream_k %grid")
    if engine == "tma" and warps[0] == 4:
        choices += ["specialize_warps %k"]
    steps += [f"transform.heddle.{step} : !op" for step in choices if random.random() < 0.25]
    return f, results, format_script(steps)
