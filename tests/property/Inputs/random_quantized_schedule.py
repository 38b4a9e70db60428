"""Draws a schedule for a product of quantized operands."""

from dataclasses import replace
from random import Random

from random_schedule import (
    draw_hardware_steps,
    draw_loop_steps,
    draw_mma_tiling,
    draw_product_steps,
    format_script,
)
from random_weights import Format
from targets import BYTES, Target

# The shares of the schedules that have each of these steps, where the payload suits it.
FACTOR_SCALES_SHARE = 0.6
UNPACK_IN_REGISTERS_SHARE = 0.6

MATCH = "%mm0 = transform.heddle.match_contraction in %root : (!op) -> !op"


def draw_quantized_schedule(
    random: Random, target: Target, element: str, forms: list[Format], weights_are_first: bool
) -> str:
    """`element` is what the payload multiplies. The formats are the weights' alone, or those of
    both operands."""
    form = forms[-1]
    group = form.blocks and form.blocks[1]
    # With their scales taken out, two quantized operands are multiplied as they are stored.
    factored = form.code if len(forms) == 2 else element
    depths = [n for n in (128, 64, 32) if (group or n) * BYTES[factored] % n == 0]
    can_factor = form.blocks and form.zero != "minimum" and depths
    factors = random.random() < FACTOR_SCALES_SHARE and can_factor
    factors = factors and target.has_instruction_for(factored)
    unpacks = random.random() < UNPACK_IN_REGISTERS_SHARE and len(forms) == 1
    if not factors and not unpacks:
        return format_script([MATCH, *draw_product_steps(random, target, element)])

    instruction = random.choice(target.list_instructions(factored if factors else element))
    tiling, rewrites = draw_mma_tiling(random, instruction), []
    if factors:
        tiling, element = replace(tiling, depth_bytes=random.choice(depths)), factored
        rewrites.append("factor_scales {}")
    if not weights_are_first if unpacks else random.random() < 0.2:
        rewrites.append("swap_operands {}")
    if not factors and random.random() < 0.25:
        rewrites.append(f"split_k {{}} {random.choice([2, 3, 8])}")
    hardware = draw_hardware_steps(random, target, tiling, 1)
    hardware += ["unpack_in_registers %a : !op"] if unpacks else []
    steps = [
        MATCH,
        *(
            f"%mm{i + 1} = transform.heddle.{rewrite.format(f'%mm{i}')} : (!op) -> !op"
            for i, rewrite in enumerate(rewrites)
        ),
        f"%tile, %grid = transform.heddle.tile_to_blocks %mm{len(rewrites)}"
        f" {[tiling.rows, tiling.columns]} : (!op) -> (!op, !op)",
        *draw_loop_steps(random, tiling.depth_bytes // BYTES[element], hardware),
    ]
    return format_script(steps)
