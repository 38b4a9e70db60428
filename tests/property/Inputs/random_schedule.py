"""Draws a schedule that keeps the rules which the steps document, so that few are refused."""

from dataclasses import dataclass
from random import Random

from random_payload import Payload
from targets import BYTES, Target

# What a drawn pipeline leaves of shared memory, for barriers and for staging the result.
SPARE_KIB = 20


@dataclass(frozen=True)
class Tiling:
    rows: int
    columns: int
    depth_bytes: int
    # The step that shares the tile among threads, if any.
    mapping: str | None
    # Known only where a matrix instruction is named.
    warps: int | None = None


def draw_fma_tiling(random: Random, element_bytes: int, sides: str) -> Tiling:
    each = [random.choice([1, 2, 3, 4, 8]) if side in sides else 1 for side in "mn"]
    threads = [random.choice([4, 5, 8, 16]) if side in sides else 1 for side in "mn"]
    rows, columns = each[0] * threads[0], each[1] * threads[1]
    mapping = f"map_to_fma %op {each}" if random.random() < 0.8 else None
    return Tiling(rows, columns, random.choice([1, 7, 8, 16, 32]) * element_bytes, mapping)


def draw_mma_tiling(random: Random, instruction: str) -> Tiling:
    down, across = random.choice([(1, 1), (2, 1), (1, 2), (2, 2), (2, 2), (3, 1), (2, 4), (4, 2)])
    rows, columns = (16 * warps * random.choice([1, 2, 2, 3, 4]) for warps in (down, across))
    depth = random.choice([32, 64, 64, 96, 128, 128])
    if instruction == "wgmma":
        down, across = random.choice([(4, 1), (8, 1), (8, 1), (4, 2)])
        each = random.choice([16, 32, 48, 64, 96, 128, 192, 256] if across == 1 else [64, 128])
        rows, columns = 16 * down * random.choice([1, 2] if each <= 128 else [1]), across * each
    elif instruction == "tcgen05":
        rows, down = random.choice([(64, 4), (128, 4), (128, 8), (128, 8), (256, 8)])
        across = random.choice([1, 1, 2]) if down == 4 else 1
        widths = [16, 32, 48, 64, 96, 128, 192, 256]
        columns = random.choice([n for n in widths if rows * n <= 128 * 32 * down * across])
    elif instruction == "mfma32":
        rows, columns = (32 * warps * random.choice([1, 1, 2]) for warps in (down, across))
    mapping = f"map_to_mma %op {instruction} warps [{down}, {across}]"
    return Tiling(rows, columns, depth, mapping, down * across)


def draw_hardware_steps(random: Random, target: Target, tiling: Tiling, products: int) -> list[str]:
    """The steps that follow `promote_operands`."""
    steps = [f"{tiling.mapping} : !op"] if tiling.mapping else []

    def maybe(chance: float, step: str) -> bool:
        if is_taken := random.random() < chance:
            steps.append(f"{step} : !op")
        return is_taken

    # The asynchronous engines need a tile whose rows are whole chunks, whichever way they run.
    is_regular = tiling.rows % 16 == tiling.columns % 16 == tiling.depth_bytes % 32 == 0
    engines = target.engines if is_regular else ("vector",)
    if tiling.rows * tiling.depth_bytes % 1024 or tiling.columns * tiling.depth_bytes % 1024:
        engines = tuple(each for each in engines if each != "direct")
    engine = random.choice([*engines, engines[-1]])
    hint = random.choice(["", "", " evict first", " evict last"]) if engine == "tma" else ""
    steps.append(f"copy_with %a, %b {engine}{hint} : !op, !op")

    stage_bytes = (tiling.rows + products * tiling.columns) * tiling.depth_bytes
    most_stages = min(5, (target.shared_kib - SPARE_KIB) * 1024 // stage_bytes)
    maybe(0.7, f"pipeline %k stages {random.randint(1, max(1, most_stages))}")
    if target.name.startswith("gfx9"):
        maybe(0.35, "stagger_warps %k")
    specializes = clusters = alternates = False
    if engine == "tma":
        if tiling.warps and tiling.warps % 4 == 0:
            specializes = maybe(0.6, "specialize_warps %k")
        is_even = tiling.rows % 32 == tiling.columns % 32 == tiling.depth_bytes % 64 == 0
        if is_even and target.name != "sm_120a":
            clusters = maybe(0.5, f"cluster %grid {random.choice([[2, 1], [1, 2], [2, 2]])}")
    maybe(
        0.5, f"stage_result %grid {random.choice([e for e in engines if e in ('vector', 'tma')])}"
    )
    persists = maybe(
        0.7 if specializes else 0.4, f"persist %grid group {random.choice([1, 2, 3, 8])}"
    )
    if persists and specializes and tiling.warps == 4 and "tcgen05" not in tiling.mapping:
        alternates = maybe(0.8, "alternate_tiles %grid")
    if not clusters and not alternates:
        maybe(0.25, "stream_k %grid")
    maybe(0.25, "fetch_ahead %grid")
    if target.name.startswith(("sm_9", "sm_1")):
        maybe(0.4, "overlap_launches %grid")
    return steps


def draw_rewrites(random: Random, sides: str) -> list[str]:
    """The steps that come before `tile_to_blocks`. Each takes %mm{i}, and gives %mm{i + 1}."""
    rewrites = []
    if sides == "mn" and random.random() < 0.2:
        rewrites.append("swap_operands {}")
    if random.random() < 0.25:
        rewrites.append(f"split_k {{}} {random.choice([1, 2, 3, 8])}")
    random.shuffle(rewrites)
    return [
        f"%mm{i + 1} = transform.heddle.{rewrite.format(f'%mm{i}')} : (!op) -> !op"
        for i, rewrite in enumerate(rewrites)
    ]


def draw_loop_steps(random: Random, depth: int, hardware: list[str]) -> list[str]:
    """`tile_k` and all that follows, now and then with upstream's steps on its loop."""
    tile_k = "transform.heddle.tile_k {} {} : (!op) -> (!op, !op)".format
    steps = [
        f"%step, %k = {tile_k('%tile', depth)}",
        "%op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)",
        *(f"transform.heddle.{step}" for step in hardware),
    ]
    # These take one loop, with nothing round it.
    if any(step.startswith(("stream_k", "alternate_tiles")) for step in hardware):
        return steps
    if random.random() < 0.1:
        outer = tile_k("%tile", depth * random.choice([2, 3]))
        steps[:1] = [f"%long, %outer = {outer}", f"%step, %k = {tile_k('%long', depth)}"]
    if random.random() < 0.1:
        steps += [
            '%functions = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op',
            "transform.apply_patterns to %functions"
            " { transform.apply_patterns.canonicalization } : !op",
        ]
    return steps


def draw_product_steps(
    random: Random, target: Target, element: str, sides: str = "mn", products: int = 1
) -> list[str]:
    """For the contractions in %mm0."""
    if target.has_instruction_for(element) and sides == "mn" and random.random() < 0.85:
        tiling = draw_mma_tiling(random, random.choice(target.list_instructions(element)))
    else:
        tiling = draw_fma_tiling(random, BYTES[element], sides)
    rewrites = draw_rewrites(random, sides)
    hardware = draw_hardware_steps(random, target, tiling, products)
    return [
        *rewrites,
        f"%tile, %grid = transform.heddle.tile_to_blocks %mm{len(rewrites)}"
        f" {[tiling.rows, tiling.columns]} : (!op) -> (!op, !op)",
        *draw_loop_steps(random, tiling.depth_bytes // BYTES[element], hardware),
    ]


def format_script(steps: list[str]) -> str:
    return (
        "!op = !transform.any_op\n"
        "transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {\n"
        + "".join(f"  {step}\n" for step in [*steps, "transform.yield"])
        + "}\n"
    )


def draw_schedule(random: Random, target: Target, payload: Payload) -> str:
    steps = draw_product_steps(random, target, payload.element, payload.sides, payload.products)
    return format_script(
        ["%mm0 = transform.heddle.match_contraction in %root : (!op) -> !op", *steps]
    )
