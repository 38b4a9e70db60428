"""The bytes that a row kernel loads and stores, read from tile IR or from Triton's IR."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from trial.plan import Json


@dataclass(frozen=True)
class Access:
    """One load or store of the IR, in a kernel of so many blocks."""

    # For one block, in all the turns of its loops.
    size: float
    blocks: int
    # Whether each block has the same place, as with a norm's weights.
    is_common: bool


@dataclass(frozen=True)
class _Line:
    text: str
    # How often a block runs it.
    turns: int
    # Whether it uses the block's number, however indirectly.
    varies: bool
    # All that each constant and each loop's counter may be.
    known: dict[str, range]


def count_bytes(element: str) -> int:
    return int(re.findall(r"\d+", element)[0]) // 8


def count_buffers(manifest: Json) -> tuple[int, int]:
    """The bytes that all the kernels take, and the least possible."""
    buffers = manifest["buffers"]
    sizes = [math.prod(buffer["shape"]) * count_bytes(buffer["type"]) for buffer in buffers]
    moved = sum(
        sizes[buffer]
        for kernel in manifest["variants"][0]["kernels"]
        for buffer in {each["buffer"] for each in kernel["parameters"] if "buffer" in each}
    )
    return moved, sum(
        n for n, each in zip(sizes, buffers, strict=True) if each["role"] != "scratch"
    )


def _walk(kernel: str, block_id: str) -> Iterator[_Line]:
    """The lines of a kernel whose loops have constant bounds. `block_id` is an op's name."""
    known: dict[str, range] = {}
    varying: set[str] = set()
    # The indentation and the turns of each loop that is open.
    loops: list[tuple[int, int]] = []
    for text in kernel.splitlines():
        indentation = len(text) - len(text.lstrip())
        loops = [loop for loop in loops if loop[0] < indentation]
        defined = re.findall(r"^\s*(%[\w.$-]+)(?::\d+)? = ", text)
        used = set(re.findall(r"%[\w.$-]+", text)) - set(defined)
        varies = block_id in text or bool(used & varying)
        yield _Line(text, math.prod(turns for _, turns in loops), varies, known)

        # Regions use the same names again.
        for name in defined:
            known.pop(name, None)
            (varying.add if varies else varying.discard)(name)
        if constant := re.search(r"(%\S+) = arith\.constant (\d+) : (index|i32)", text):
            known[constant[1]] = range(int(constant[2]), int(constant[2]) + 1)
        elif re.search(r"scf\.(for|while)", text):
            loop = re.search(r"(%\S+) = (%\S+) to (%\S+) step (%\S+)", text)
            if not loop or any(len(known.get(bound, ())) != 1 for bound in loop.groups()[1:]):
                raise ValueError(f"cannot count the turns of {text.strip()}")
            known[loop[1]] = range(*(known[bound][0] for bound in loop.groups()[1:]))
            loops.append((indentation, len(known[loop[1]])))


def list_tile_accesses(ir: str, manifest: Json) -> Iterator[Access]:
    """A tile counts up to its view's last column where its origin is known, and else whole."""
    widths = dict(re.findall(r"(#\w+) = #tile\.view<[^(]*\(\) -> \((?:\d+, )*(\d+)\)", ir))
    grids = {each["name"]: each["grid"] for each in manifest["variants"][0]["kernels"]}
    for kernel in ir.split("tile.kernel @")[1:]:
        blocks, windows = math.prod(grids[kernel.split()[0]]), {}
        for line in _walk(kernel, "gpu.block_id"):
            if window := re.search(r"(%\S+) = tile\.window (#\w+)\[.*?([^ ]+)\] in_b", line.text):
                windows[window[1]] = int(widths[window[2]]), line.known.get(window[3])
            elif "tile.gather" in line.text:
                yield Access(line.turns * count_bytes(line.text.split()[-1]), blocks, False)
            elif tile := re.search(r"!tile\.global<(\d+)x(\d+)x(\w+)>", line.text):
                [(width, origins)] = [
                    windows[name] for name in re.findall(r"%\w+", line.text) if name in windows
                ]
                parts = [min(int(tile[2]), width - origin) for origin in origins or [0]]
                elements = line.turns * int(tile[1]) * sum(parts) / len(parts)
                yield Access(elements * count_bytes(tile[3]), blocks, not line.varies)
            else:
                for name in re.findall(r"^\s*(%\w+)(?::\d+)? = ", line.text):
                    windows.pop(name, None)


def list_triton_accesses(ir: str, blocks: int, columns: int) -> Iterator[Access]:
    """Of a kernel that gives a block one row, and masks what lies past its `columns`."""
    pattern = r"tt\.(?:load|store) .* : (?:tensor<(\d+)x)?!tt\.ptr<(\w+)>"
    for line in _walk(ir, "tt.get_program_id"):
        if access := re.search(pattern, line.text):
            elements = min(line.turns * int(access[1] or 1), columns)
            yield Access(elements * count_bytes(access[2]), blocks, not line.varies)


def add_up(accesses: list[Access]) -> tuple[float, float]:
    """The bytes with what is common to the blocks counted once, and counted for each."""
    once = sum(each.size * (1 if each.is_common else each.blocks) for each in accesses)
    return once, sum(each.size * each.blocks for each in accesses)
