"""Small random payloads, whose sizes differ from each other and seldom divide."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Payload:
    text: str
    op: str  # The name of the op to schedule, which is the only one of its kind.
    loops: str  # "p" for each of its parallel loops, and "r" for each reduction.
    operands: int


def tensor(*shape: int, element: str = "f32") -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def function(arguments: dict[str, str], body: str, result: str) -> str:
    listed = ", ".join(f"%{name}: {kind}" for name, kind in arguments.items())
    return f"func.func @f({listed}) -> {result} {{\n{body}  return %r : {result}\n}}\n"


def generic(maps: list[str], loops: str, operands: dict[str, str], body: str) -> str:
    """The last operand is the output. In `body`, an element of `%a` is `%a_`."""
    names = ", ".join("ijkl"[: len(loops)])
    listed = ", ".join(f"affine_map<({names}) -> ({indices})>" for indices in maps)
    kinds = ", ".join('"parallel"' if loop == "p" else '"reduction"' for loop in loops)
    *inputs, (output, result) = operands.items()
    elements = ", ".join(f"%{name}_: {kind.split('x')[-1][:-1]}" for name, kind in operands.items())
    return (
        f"  %r = linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}}\n"
        f"    ins({', '.join('%' + name for name, _ in inputs)}"
        f" : {', '.join(kind for _, kind in inputs)}) outs(%{output} : {result}) {{\n"
        f"  ^bb0({elements}):\n    {body}\n  }} -> {result}\n"
    )


def matmul(random: Random, m: int, n: int, k: int, element: str = "f32") -> Payload:
    """Zero-filled or accumulating, with B perhaps transposed, and perhaps an epilogue."""
    is_filled, has_epilogue, is_transposed = (random.random() < p for p in (0.6, 0.3, 0.2))
    a, c = tensor(m, k, element=element), tensor(m, n)
    b = tensor(*((n, k) if is_transposed else (k, n)), element=element)
    maps = ", ".join(f"affine_map<(i, j, k) -> ({each})>" for each in ("i, k", "j, k", "i, j"))
    body = ""
    if is_filled:
        body += "  %zero = arith.constant 0.0 : f32\n"
        body += f"  %init = linalg.fill ins(%zero : f32) outs(%c : {c}) -> {c}\n"
    body += (
        f"  %{'sum' if has_epilogue else 'r'} = linalg.matmul"
        f" {f'indexing_maps = [{maps}]' if is_transposed else ''} ins(%a, %b : {a}, {b})"
        f" outs(%{'init' if is_filled else 'c'} : {c}) -> {c}\n"
    )
    if has_epilogue:
        body += f"  %empty = tensor.empty() : {c}\n"
        body += f"  %r = linalg.add ins(%sum, %c : {c}, {c}) outs(%empty : {c}) -> {c}\n"
    return Payload(function({"a": a, "b": b, "c": c}, body, c), "linalg.matmul", "ppr", 3)


def single(maps: list[str], loops: str, types: list[str], body: str) -> Payload:
    operands = dict(zip("abc", types, strict=False))
    text = function(operands, generic(maps, loops, operands, body), types[-1])
    return Payload(text, "linalg.generic", loops, len(types))


def reduction(random: Random, m: int, n: int, k: int) -> Payload:
    body = random.choice(
        [
            "%x = arith.addf %a_, %b_ : f32",
            "%x = arith.maximumf %a_, %b_ : f32",
            "%x = arith.subf %a_, %b_ : f32",  # Its order matters.
        ]
    )
    body += "\n    linalg.yield %x : f32"
    if random.random() < 0.5:
        return single(["i, j", "i"], "pr", [tensor(m, k), tensor(m)], body)
    return single(["i, j, k", "i"], "prr", [tensor(m, n, k), tensor(m)], body)


def convolution(_: Random, m: int, n: int, k: int) -> Payload:
    body = "%x = arith.mulf %a_, %b_ : f32\n    %y = arith.addf %c_, %x : f32\n"
    types = [tensor(m, max(n + k - 1, 0)), tensor(k), tensor(m, n)]
    return single(["i, j + k", "k", "i, j"], "ppr", types, body + "    linalg.yield %y : f32")


def shuffle(random: Random, m: int, n: int, _: int) -> Payload:
    """Adds its column to each element that it reads, from whatever place."""
    indices, shape = random.choice(
        [
            ("i, j", (m, n)),
            ("j, i", (n, m)),
            ("j", (n,)),
            (f"i, {n - 1} - j", (m, n)),
            ("i, j floordiv 3", (m, (n + 2) // 3)),
            ("i, j + 1", (m, n + 1)),
        ]
    )
    body = (
        "%j = linalg.index 1 : index\n    %w = arith.index_cast %j : index to i32\n"
        "    %x = arith.sitofp %w : i32 to f32\n    %y = arith.addf %a_, %x : f32\n"
        "    linalg.yield %y : f32"
    )
    return single([indices, "i, j"], "pp", [tensor(*shape), tensor(m, n)], body)


def draw_small(random: Random) -> Payload:
    """Small enough to become one vector."""
    kinds: list[Callable[[Random, int, int, int], Payload]]
    kinds = [matmul, matmul, matmul, reduction, convolution, shuffle]
    kind = random.choice(kinds)
    sizes = random.sample([1, 2, 4, 5, 6, 7, 8], 3)
    if kind is matmul and random.random() < 0.05:
        sizes[random.randrange(3)] = 0
    return kind(random, *sizes)


def draw_for_kernel(random: Random) -> Payload:
    sizes = random.sample([8, 24, 40, 72, 136], 3)
    if random.random() < 0.05:
        sizes[random.randrange(3)] = 0
    return matmul(random, sizes[0], sizes[1], sizes[2], "f16")
