"""Draws attention with its masks, score functions and sizes, and a schedule for it."""

from random import Random

from attention import Attention, write_attention
from random_products import Drawn
from random_schedule import format_script
from targets import Target


def draw_form(random: Random) -> Attention:
    width = random.choice([32, 32, 40, 64, 64, 80, 96, 128, 256])
    sizes = {
        "b": random.choice([1, 1, 2]),
        "h": random.choice([1, 2]),
        "g": random.choice([1, 1, 2, 4]),
        "m": random.choice([1, 1, 3, 16, 50, 64, 130, 200]),
        "n": random.choice([7, 64, 100, 192, 257, 384]),
        "d": width,
        "e": random.choice([width, width, 32, 72, 128]),
    }
    if sizes["m"] > 16:
        sizes["g"] = min(sizes["g"], 2)
    elif random.random() < 0.5:
        sizes["n"] = random.choice([640, 1000, 1536])
    kinds = ["causal", "causal", "window", "block", "padded", "given"]
    masks = tuple(dict.fromkeys(random.sample(kinds, random.choice([0, 1, 1, 2]))))
    softmax = random.choice(["op", "passes", "passes", "logarithm", "late", "zeroed"])
    # A result that is all NaN would show nothing.
    if "given" in masks and len(masks) > 1 and sizes["m"] <= 3:
        softmax = "zeroed"
    fills = ["select", "select", "add", "finite"]
    # A row that is wholly masked after its powers has no bound.
    if softmax == "passes" and masks in (("causal",), ("padded",)):
        fills += ["after"] * 2
    return Attention(
        sizes,
        element=random.choice(["f16", "bf16"]),
        dynamic={dim for dim in "bmn" if random.random() < 0.6} if random.random() < 0.3 else set(),
        is_flat=random.random() < 0.7,
        is_interleaved=random.random() < 0.3,
        scores=random.choice(["exact", "rounded", "narrow", "widened"]),
        changes=tuple(name for name in ("cap", "bias", "alibi") if random.random() < 0.15),
        masks=masks,
        shift=random.choice([0, 0, max(sizes["n"] - sizes["m"], 0), 17]),
        fill=random.choice(fills),
        softmax=softmax,
        log_sum=random.choice(["", "", "", "shared", "own"]),
    )


def draw_steps(random: Random, target: Target, form: Attention) -> list[str]:
    def maybe(chance: float) -> bool:
        return random.random() < chance

    instruction = random.choice([*target.instructions, target.instructions[0]])
    width = max(form.sizes["d"], form.sizes["e"])
    if instruction in ("wgmma", "tcgen05"):
        rows, warps = random.choice([(64, [4, 1]), (128, [8, 1])])
    elif instruction == "mfma32":
        rows, warps = random.choice([(64, [2, 1]), (128, [4, 1])])
    else:
        rows, warps = random.choice([(64, [4, 1]), (32, [2, 1]), (16, [1, 2]), (32, [2, 2])])
    keys = random.choice([32, 64, 128] if width <= 64 else [32, 64] if width <= 128 else [32])
    unit = 32 if instruction == "mfma32" else 16 * warps[1]
    columns = 64 if maybe(0.15) else -(-form.sizes["e"] // unit) * unit
    engine = random.choice(target.engines)
    keeps_q, keeps_p = maybe(0.2) and width <= 128, maybe(0.8)

    steps = [
        "%all = transform.heddle.match_contraction in %root : (!op) -> !op",
        "%qk, %pv = transform.split_handle %all : (!op) -> (!op, !op)",
        "transform.heddle.round_probabilities %qk, %pv : !op, !op",
    ]
    first, second = "%qk", "%pv"
    if maybe(0.3):
        steps += [
            f"{op}s = transform.heddle.stack_batches {op} rows {rows} : (!op) -> !op"
            for op in (first, second)
        ]
        first, second = "%qks", "%pvs"
    if maybe(0.25):
        steps.append(
            f"%first, %second = transform.heddle.split_chain {first}, {second} "
            f"{random.choice([2, 3, 4])} : (!op, !op) -> (!op, !op)"
        )
        first, second = "%first", "%second"
    steps += [
        f"%tile, %grid = transform.heddle.tile_to_blocks {second} [{rows}, {columns}]"
        " : (!op) -> (!op, !op)",
        f"%step, %keys = transform.heddle.tile_k %tile {keys} : (!op) -> (!op, !op)",
        f"%score = transform.heddle.fuse_into {first}, %keys : (!op, !op) -> !op",
    ]
    copies = ["%k", "%v"] if keeps_q else ["%q", "%k", "%v"]
    for handle, names, keeps in ("%score", "sqk", keeps_q), ("%step", "opv", keeps_p):
        results = [f"%{name}" for name in (names[::2] if keeps else names)]
        steps.append(
            f"{', '.join(results)} = transform.heddle.promote_operands {handle} "
            f"{[1] if keeps else [0, 1]} : (!op) -> ({', '.join(['!op'] * len(results))})"
        )
    choices = [f"copy_with {handle} {engine}" for handle in copies]
    if maybe(0.92):
        choices += [f"map_to_mma {op} {instruction} warps {warps}" for op in ("%s", "%o")]
        if engine == "tma" and warps[0] * warps[1] % 4 == 0 and maybe(0.7):
            choices.append("specialize_warps %keys")
            if instruction == "wgmma" and keeps_p and maybe(0.8):
                choices.append("overlap_products %keys")
            elif instruction == "tcgen05" and not keeps_q and maybe(0.8):
                choices += ["overlap_products %keys", "pipeline %keys stages 2"]
    optional = {
        "skip_masked %keys": 0.8,
        f"pipeline %keys stages {2 if engine == 'vector' else random.choice([2, 2, 3])}": 0.7,
        "persist %grid group 2": 0.25,
        f"stage_result %grid {'tma' if engine == 'tma' else 'vector'}": 0.25,
        "fetch_ahead %grid": 0.1,
    }
    named = {step.split()[0] for step in choices}
    choices += [s for s, chance in optional.items() if maybe(chance) and s.split()[0] not in named]
    random.shuffle(choices)
    return steps + [f"transform.heddle.{step} : !op" for step in choices]


def draw_attention(random: Random, target: Target) -> Drawn:
    form = draw_form(random)
    return *write_attention(form), format_script(draw_steps(random, target, form))
