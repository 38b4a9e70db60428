"""Random scripts: a sensible schedule, and then the slips of an author.

A step is a few lines whose handles are named for their roles, such as `%op` and `%loop`. Each use
means the last handle that had the role, so steps can be dropped, repeated and reordered as text.
"""

import re
from collections.abc import Callable
from random import Random

from payloads import Payload

BAD_NUMBERS = [0, 0, -1, -8, 1, 3, 17, 10**8, 2**31, 2**40]
SLIP = 0.015
ONE = "(!op) -> !op"
BUFFERIZE = (
    "%root = bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root"
    f" {{bufferize_function_boundaries = true}} : {ONE}"
)
PATTERNS = [
    "canonicalization",
    "linalg.tiling_canonicalization",
    "linalg.fold_unit_extent_dims_via_slices",
    "linalg.decompose_pad",
    "linalg.decompose_pack_unpack",
    "tensor.fold_tensor_subset_ops",
    "tensor.fold_tensor_empty",
    "scf.for_loop_canonicalization",
    "memref.fold_memref_alias_ops",
    "vector.lower_masked_transfers",
    "linalg.erase_unnecessary_inputs",
    "linalg.fold_add_into_dest",
    "linalg.fold_unit_extent_dims_via_reshapes",
    "linalg.pad_vectorization",
    "tensor.merge_consecutive_insert_extract_slice",
    "vector.cast_away_vector_leading_one_dim",
    "vector.reduction_to_contract",
    "vector.transfer_permutation_patterns",
]
PASSES = [
    "canonicalize",
    "cse",
    "linalg-fold-unit-extent-dims",
    "linalg-fuse-elementwise-ops",
    "linalg-generalize-named-ops",
    "linalg-specialize-generic-ops",
    "loop-invariant-code-motion",
    "loop-invariant-subset-hoisting",
    "sccp",
]


def match(role: str, op: str) -> str:
    return f'%{role} = structured.match ops{{["{op}"]}} in %root : {ONE}\n'


def returns(count: int) -> str:
    return f"(!op) -> ({', '.join(['!op'] * count)})"


FUNCTION = match("function", "func.func")


class Author:
    def __init__(self, random: Random) -> None:
        self.random = random

    def number(self, *good: int) -> int:
        return self.random.choice(BAD_NUMBERS if self.random.random() < SLIP else good)

    def numbers(self, good: list[int]) -> list[int]:
        numbers = [self.number(each) for each in good]
        if self.random.random() < SLIP:
            return self.random.choice([numbers[:-1], [*numbers, 2]])
        return numbers

    def slip(self, steps: list[str]) -> list[str]:
        """Drops, repeats or moves up to two steps."""
        steps = list(steps)
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            step = self.random.choice(steps)
            kind = self.random.choice(["drop", "repeat", "move"])
            if kind != "repeat" and len(steps) > 1:
                steps.remove(step)
            if kind != "drop":
                steps.insert(self.random.randint(0, len(steps)), step)
        return steps


class UpstreamAuthor(Author):
    def __init__(self, random: Random, payload: Payload) -> None:
        super().__init__(random)
        self.payload = payload
        self.rank = len(payload.loops)

    def sizes(self, kinds: str, *choices: int) -> list[int]:
        """A size for each loop, which is 0 unless the loop is of one of the kinds."""
        if self.random.random() < 2 * SLIP:
            kinds = "pr"
        good = [self.random.choice(choices) * (loop in kinds) for loop in self.payload.loops]
        return self.numbers(good)

    def order(self, count: int) -> list[int]:
        return self.numbers(self.random.sample(range(count), count))

    def padding(self) -> str:
        choices = ["0.0"] * 6 + ["1.0", "-3.0", "0xFF800000"]
        values = [self.random.choice(choices) + " : f32" for _ in range(self.payload.operands)]
        return f"padding_values = [{', '.join(values)}]"

    def tile(self) -> str:
        sizes = self.sizes("pr", 0, 1, 2, 3, 4)
        count = sum(size != 0 for size in sizes)
        order = f" interchange = {self.order(self.rank)}" if self.random.random() < 0.2 else ""
        step = self.random.choice(
            [f"tile_using_for %op tile_sizes {sizes}{order}"] * 3 + [f"fuse %op tile_sizes {sizes}"]
        )
        return f"%op{', %loop' * count} = structured.{step} : {returns(count + 1)}"

    def tile_by_param(self) -> str:
        return (
            f"%size = param.constant {self.number(2, 3)} : i64 -> !transform.param<i64>\n"
            "%op, %loop = structured.tile_using_for %op tile_sizes [%size]"
            " : (!op, !transform.param<i64>) -> (!op, !op)"
        )

    def map_to_blocks(self) -> str:
        sizes = self.sizes("p", 1, 2, 3, 4)
        ids = ", ".join(
            f"#gpu.block<{x}>" for x, _ in zip("xyz", filter(None, sizes), strict=False)
        )
        step = f"tile_using_forall %op tile_sizes {sizes} (mapping = [{ids}])"
        return f"%op, %grid = structured.{step} : {returns(2)}"

    def distribute(self) -> str:
        how = self.random.choice(["tile_sizes", "num_threads"])
        sizes = self.sizes("p", 1, 2, 3, 4)
        return f"%op, %loop = structured.tile_using_forall %op {how} {sizes} : {returns(2)}"

    def split_reduction(self) -> str:
        sizes = self.sizes("r", 2, 3, 4)
        factor, place = self.number(2, 4), self.number(0, 1)
        step = self.random.choice(
            [
                f"%fill, %op, %sum, %loop = structured.tile_reduction_using_for %op"
                f" by tile_sizes = {sizes}",
                f"%fill, %op, %sum, %loop = structured.tile_reduction_using_forall %op"
                f" by num_threads = {sizes}",
                f"%empty, %fill, %op, %sum = structured.split_reduction %op"
                f" {{split_factor = {factor}, insert_split_dimension = {place}}}",
            ]
        )
        return f"{step} : {returns(4)}"

    def fuse_fill(self) -> str:
        return match("fill", "linalg.fill") + (
            "%fill, %fused = structured.fuse_into_containing_op %fill into %loop"
            " : (!op, !op) -> (!op, !op)"
        )

    def pad(self) -> str:
        loops = self.numbers(list(range(self.rank)))
        return self.random.choice(
            [
                f"%op, %pad, %copy = structured.pad %op pad_to_multiple_of {self.sizes('pr', 2, 4)}"
                f" {{{self.padding()}, padding_dimensions = {loops}}} : {returns(3)}",
                f"%op, %pad = structured.pad_tiling_interface %op to padding_sizes"
                f" {self.sizes('pr', 0, 4)} pad_to_multiple_of {{{self.padding()}}} : {returns(2)}",
                f"%op = structured.pack %op packed_sizes = {self.sizes('pr', 0, 2, 4)} : {ONE}",
            ]
        )

    def hoist_pad(self) -> str:
        return (
            f"%pad = get_producer_of_operand %op[{self.number(0, 1)}] : {ONE}\n"
            f"%pad = structured.hoist_pad %pad by {self.number(1)} loops : {ONE}"
        )

    def rewrite(self) -> str:
        general = f"%op = structured.generalize %op : {ONE}\n"
        point, dimension = self.number(1, 2, 3), self.number(*range(self.rank))
        return self.random.choice(
            [
                general + f"%op = structured.specialize %op : {ONE}",
                general + "%op = structured.interchange %op"
                f" iterator_interchange = {self.order(self.rank)} : {ONE}",
                f"%op = structured.split %op after {point} {{dimension = {dimension}}} : !op",
                f"%op = structured.transpose_matmul %op : {ONE}",
                f"%op = structured.scalarize %op : {ONE}",
                f"%op, %copy = heddle.promote_operands %op [{self.number(0, 1)}] : {returns(2)}",
                f"%op, %loop = heddle.tile_k %op {self.number(2, 3)} : {returns(2)}",
            ]
        )

    def vectorize(self) -> str:
        return self.random.choice(
            [
                "structured.vectorize %op : !op",
                f"structured.vectorize %op vector_sizes {self.sizes('pr', 4, 8, 8)} : !op",
                FUNCTION + f"%new = structured.vectorize_children_and_apply_patterns %function"
                f" : {ONE}",
            ]
        )

    def clean(self) -> str:
        chosen = self.random.sample(PATTERNS, self.random.randint(1, 3))
        patterns = " ".join(f"transform.apply_patterns.{each}" for each in chosen)
        return FUNCTION + self.random.choice(
            [
                f"apply_patterns to %function {{ {patterns} }} {{apply_cse}} : !op",
                f'%new = apply_registered_pass "{self.random.choice(PASSES)}" to %function : {ONE}',
            ]
            * 3
            + ["apply_dce to %function : !op"]
        )

    def on_loop(self, is_bufferized: bool = False) -> str:
        """Works on the last loop that a step returned, or on one around the op."""
        factor, latency = self.number(2, 3), self.number(1, 2)
        find = ""
        if is_bufferized or self.random.random() < 0.3:
            op = self.random.choice(
                [self.payload.op] * 2 + ["vector.transfer_write", "memref.store"]
            )
            find = match("inner", op) + (
                '%loop = get_parent_op %inner {op_name = "scf.for", deduplicate,'
                f" allow_empty_results, nth_parent = {self.number(1, 1, 2)}}} : {ONE}\n"
            )
        if self.random.random() < 0.1:
            find += f"%loop, %rest = split_handle %loop {{overflow_result = 1}} : {returns(2)}\n"
        typed = "%for = cast %loop : !op to !for\n"
        return find + self.random.choice(
            [
                f"loop.unroll %loop {{factor = {factor}}} : !op",
                f"loop.unroll_and_jam %loop {{factor = {factor}}} : !op",
                "loop.hoist_loop_invariant_subsets %loop : !op",
                "loop.promote_if_one_iteration %loop : !op",
                "apply_licm to %loop : !op",
                typed + "%new, %rest = loop.peel %for : (!for) -> (!op, !op)",
                typed + "%new = loop.coalesce %for : (!for) -> !op",
                typed + f"%new = loop.pipeline %for {{iteration_interval = {self.number(1, 4)},"
                f" read_latency = {latency}}} : (!for) -> !op",
            ]
        )

    def on_buffers(self) -> str:
        find = match("op", self.payload.op)
        operands = self.numbers(list(range(self.random.randint(1, self.payload.operands))))
        full = self.random.choice(["", "", ", use_full_tiles_by_default"])
        promote = f"%op = structured.promote %op {{operands_to_promote = {operands}{full}}} : {ONE}"
        return self.random.choice(
            [
                find + self.tile(),
                find + f"%loop = structured.convert_to_loops %op : {ONE}",
                find + promote,
                find + promote + "\n" + match("all", "memref.alloc") + "%alloc = cast %all"
                f" : !op to !alloc\n%new = memref.multibuffer %alloc {{factor = {self.number(2)},"
                " skip_analysis} : (!alloc) -> !op",
                FUNCTION + f"%new = structured.hoist_redundant_vector_transfers %function : {ONE}",
                FUNCTION + "bufferization.buffer_loop_hoisting %function : !op",
            ]
        )

    def write(self) -> list[str]:
        stages: list[tuple[float, Callable[[], str]]] = [
            (0.4, self.distribute),
            (0.2, self.fuse_fill),
            (0.6, self.tile),
            (0.1, self.tile_by_param),
            (0.25, self.rewrite),
            (0.15, self.split_reduction),
            (0.25, self.pad),
            (0.03, self.hoist_pad),
            (0.3, self.vectorize),
            (0.3, self.clean),
            (0.25, self.on_loop),
        ]
        if self.random.random() < 0.35:
            stages = [(chance * 0.7, stage) for chance, stage in stages]
            stages += [(1, lambda: BUFFERIZE), (0.6, self.on_buffers)]
            stages += [(0.5, lambda: self.on_loop(is_bufferized=True))]
        steps = [stage() for chance, stage in stages if self.random.random() < chance]
        steps = self.slip(steps or [self.tile()])
        if self.random.random() < 0.6:
            # A thread for each block is enough to make a kernel of it.
            launch = f"%launch = gpu.map_forall_to_blocks %function generate_gpu_launch : {ONE}"
            bufferize = [] if BUFFERIZE in steps else [BUFFERIZE]
            steps = [self.map_to_blocks(), *steps, *bufferize, FUNCTION + launch]
        return [match("op", self.payload.op), *steps]


class HardwareAuthor(Author):
    def write(self, target: str) -> list[str]:
        number, choose = self.number, self.random.choice
        unit = {"sm_90a": "wgmma", "sm_80": "mma_sync", "gfx942": "mfma", "gfx1100": "wmma"}[target]
        engine = {"sm_90a": "tma", "sm_80": "cp_async"}.get(target, "vector")
        store = "tma" if target == "sm_90a" else "vector"
        rows, columns = number(64, 128), number(32, 64)
        warps = [number(rows // 16), number(1)] if unit == "wgmma" else [number(2), number(1, 2)]
        mapping = choose(
            [f"map_to_mma %op {unit} warps {warps}"] * 3
            + [f"map_to_fma %op {[number(4, 8), number(4)]}"]
        )
        steps = [
            f"%op, %grid = heddle.tile_to_blocks %op {[rows, columns]} : {returns(2)}",
            f"%op, %loop = heddle.tile_k %op {number(16, 32, 64)} : {returns(2)}",
            f"%op, %a, %b = heddle.promote_operands %op {[number(0), number(1)]} : {returns(3)}",
            f"heddle.{mapping} : !op",
        ]
        optional = [
            f"heddle.copy_with %a, %b {choose([engine, engine, 'vector'])} : !op, !op",
            f"heddle.pipeline %loop stages {number(1, 2, 3)} : !op",
            f"heddle.stage_result %grid {choose(['vector', store])} : !op",
            f"heddle.persist %grid group {number(1, 2, 8)} : !op",
        ]
        if target == "sm_90a":
            optional.append("heddle.specialize_warps %loop : !op")
            optional.append(f"heddle.cluster %grid {[number(1, 2), number(1, 2)]} : !op")
        steps += [step for step in optional if self.random.random() < 0.5]
        other = UpstreamAuthor(self.random, Payload("", "linalg.matmul", "ppr", 3))
        if self.random.random() < 0.15:
            steps.append(choose([other.tile(), other.clean(), other.rewrite(), other.on_loop()]))
        first = [other.clean()] if self.random.random() < 0.3 else []
        return [*first, f"%op = heddle.match_contraction in %root : {ONE}", *self.slip(steps)]


def render(steps: list[str]) -> str:
    """Gives each handle a name of its own. A role that nothing has had falls to `%op`."""
    names = {"root": "%root"}
    lines = []
    for number, line in enumerate("\n".join(steps).split("\n")):
        if not line:
            continue
        results, step = line.split(" = ", 1) if line.startswith("%") else ("", line)
        step = re.sub(r"%(\w+)", lambda use: names.get(use[1]) or names.get("op", "%root"), step)
        defined = []
        for position, role in enumerate(re.findall(r"\w+", results)):
            names[role] = f"%{role}_{number}_{position}"
            defined.append(names[role])
        lines.append(f"  {', '.join(defined)}{' = ' if defined else ''}transform.{step}\n")
    mode = "consumed" if BUFFERIZE in steps else "readonly"
    return (
        '!op = !transform.any_op\n!for = !transform.op<"scf.for">\n'
        '!alloc = !transform.op<"memref.alloc">\n'
        "module attributes {transform.with_named_sequence} {\n"
        f"transform.named_sequence @__transform_main(%root: !op {{transform.{mode}}}) {{\n"
        f"{''.join(lines)}  transform.yield\n}}}}\n"
    )
