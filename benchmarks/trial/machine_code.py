"""Reads a kernel in NVIDIA's SASS or in AMD's assembly: its main loop, and its loads.

The main loop is the innermost one with matrix instructions or, where there are none, with
multiply-adds. Its instructions are those of one turn in which no wait has to be tried again: ptxas
puts the retries after the kernel's end, and they are left out. Attention's loop branches round its
masks, or has a twin that applies them, so `find_shortest_turn` counts one path through it.
"""

import json
import math
import os
import re
import shutil
import subprocess
import tempfile
from collections import deque
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Syntax:
    """Patterns. `registers` and `local_bytes` have {name} for the kernel's."""

    instruction: str
    branch: str
    end: str
    # Of an instruction that ends a path, unless it has a condition.
    jump: str
    # The matrix instructions, then the multiply-adds.
    multiplies: tuple[str, str]
    # What a division by a variable leaves: a reciprocal, a conversion to float, or a call.
    division: str
    # Of 2 to a power.
    power: str
    # Of what each thread computes in its own registers, MMAs included.
    arithmetic: str
    # Of a load from global memory, and of one for each number of bytes but 4.
    load: str
    widths: dict[int, str]
    registers: str
    local_bytes: str


_INFO = r"(?s)EIATTR_{key}\n(?:(?!nvinfo).)*?index@\({{name}}\)\s+\S+\s+\.word\s+(0x\w+)"
SASS = Syntax(
    instruction=r"\s+/\*[0-9a-f]{4,}\*/\s+([@A-Z].*?)\s*;",
    branch=r"\bBRA\b.*`\((\S+)\)",
    end=r"(@\S+ )?EXIT",
    jump=r"EXIT$|RET|BRA `",
    multiplies=(r"(@\S+ )?(UTC)?[HIQDO]G?MMA\b", r"(@\S+ )?FFMA\b"),
    division=r"(@\S+ )?(MUFU\.RCP|U?I2F|CALL)",
    power=r"(@\S+ )?MUFU\.EX2",
    arithmetic=r"(@\S+ )?(?!FENCE)([FHI]|V[AI]|BMSK|LEA|LOP|MOV|MUFU|PRMT|SEL|SGXT|SHF\b|CS2R)",
    load=r"(@\S+ )?(LDG|LDGSTS|LD)\.",
    widths={1: r"\.[US]8\b", 2: r"\.[US]16\b", 8: r"\.64\b", 16: r"\.128\b"},
    registers=_INFO.format(key="REGCOUNT"),
    local_bytes=_INFO.format(key="FRAME_SIZE"),
)
AMDGCN = Syntax(
    instruction=r"\t([a-z][^;]*?)\s*(;.*)?$",
    branch=r"s_c?branch\w* (\.L\S+)",
    end=r"s_endpgm",
    jump=r"s_endpgm|s_branch",
    multiplies=(r"v_(mfma|wmma)", r"v_(pk_|dual_)?fmac?_f32"),
    division=r"v_rcp_|v_div_|[sv]_cvt_f(32|64)_[iu]32|s_(swappc|call)",
    power=r"v_(s_)?exp_f",
    arithmetic=r"v_",
    load=r"(global|buffer|flat)_load_",
    widths={1: "byte|_[iu]8", 2: "short|_[biu]16", 8: "x2|_b64", 12: "x3|_b96", 16: "x4|_b128"},
    registers=r"(?s)\.amdhsa_kernel {name}\n.*?\.amdhsa_next_free_vgpr (\d+)",
    local_bytes=r"(?s)\.amdhsa_kernel {name}\n.*?\.amdhsa_private_segment_fixed_size (\d+)",
)


@dataclass(frozen=True)
class Code:
    """Of a whole kernel, for each thread."""

    # The bytes of each kind of load from global memory.
    load_widths: set[int]
    registers: int
    local_bytes: int


@dataclass(frozen=True)
class MainLoop:
    instructions: list[str]
    multiplies: list[str]
    divisions: list[str]
    powers: list[str]
    # All that a thread computes but the multiplies, addresses included.
    arithmetic: list[str]
    # Of the whole kernel, for each thread.
    registers: int
    local_bytes: int

    def count(self, *opcodes: str) -> int:
        return sum(get_opcode(each).split(".")[0] in opcodes for each in self.instructions)

    def count_local_accesses(self) -> int:
        scratch = sum(each.startswith("scratch_") for each in self.instructions)
        return scratch + self.count("LDL", "STL")

    def count_multiply_adds(self, lanes: int) -> float:
        """For each thread, from the shapes that the opcodes name."""
        total = 0.0
        for opcode in self.multiplies:
            if shape := re.search(r"(\d+)x(\d+)x(\d+)|MMA\.(16)(8)(\d+)", opcode):
                threads = 4 * lanes if "GMMA" in opcode else lanes
                total += math.prod(map(int, filter(None, shape.groups()))) / threads
            else:
                total += 2 if re.match("v_(pk|dual)_", opcode) else 1
        return total


def get_opcode(instruction: str) -> str:
    return instruction.split()[instruction.startswith("@")]


def find_nvdisasm() -> str | None:
    toolkit = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda", "bin")
    path = f"{toolkit}:{os.environ.get('PATH', '')}"
    return shutil.which(os.environ.get("NVDISASM") or "nvdisasm", path=path)


def disassemble(cubin: bytes) -> str:
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        command = [find_nvdisasm() or "nvdisasm", "--no-dataflow", file.name]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise ValueError(done.stderr.strip())
    return done.stdout


def estimate_matrix_share(loop: MainLoop, target: str) -> float | None:
    """Of one wave's cycles in a loop on CDNA, those that llvm-mca gives to the matrix core."""
    mca = Path(os.environ.get("HEDDLE_LLVM_ROOT") or "/usr/lib/llvm-22", "bin/llvm-mca")
    if not target.startswith("gfx9") or not loop.multiplies[0].startswith("v_mfma"):
        return None
    straight = "\n".join(each for each in loop.instructions if not re.match("s_c?branch", each))
    command = [str(mca), "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-iterations=10", "-json"]
    done = subprocess.run(command, input=straight, capture_output=True, text=True, check=True)
    report = json.loads(done.stdout)
    [region], unit = report["CodeRegions"], report["TargetInfo"]["Resources"].index("HWXDL")
    # The last instruction's index stands for the whole turn.
    usages = region["ResourcePressureView"]["ResourcePressureInfo"]
    busy = max(each["ResourceUsage"] for each in usages if each["ResourceIndex"] == unit)
    return float(10 * busy / region["SummaryView"]["TotalCycles"])


def _read_kernel(text: str, name: str, syntax: Syntax) -> tuple[list[str], list[list[int]]]:
    """Its instructions, and for each the positions of those that may follow it."""
    instructions: list[str] = []
    labels = {}
    for line in text[text.index(f"\n{name}:") :].splitlines():
        if re.match(r"\s+\.section|\.Lfunc_end", line):
            break
        if label := re.match(r"(\.L\S+):", line):
            labels[label[1]] = len(instructions)
        elif found := re.match(syntax.instruction, line):
            instructions.append(" ".join(found[1].split()))
    successors = []
    for position, instruction in enumerate(instructions):
        following = [] if re.match(syntax.jump, instruction) else [position + 1]
        following += [labels[label] for label in re.findall(syntax.branch, instruction)]
        successors.append([each for each in following if each < len(instructions)])
    return instructions, successors


def _reach(edges: list[list[int]], starts: list[int], barrier: int | None) -> set[int]:
    """All that lies on a path from the starts that does not enter the barrier."""
    seen, waiting = set(), list(starts)
    while waiting:
        if (node := waiting.pop()) not in seen and node != barrier:
            seen.add(node)
            waiting += edges[node]
    return seen


def _list_loops(successors: list[list[int]]) -> dict[int, set[int]]:
    """The natural loops, by their headers. A back edge starts where only its header leads."""
    live = _reach(successors, [0], None)
    predecessors: list[list[int]] = [[] for _ in successors]
    for node in live:
        for following in successors[node]:
            predecessors[following].append(node)
    loops = {}
    for header in (node for node in live if len(predecessors[node]) > 1):
        outside = _reach(successors, [0], header)
        if latches := [node for node in predecessors[header] if node not in outside]:
            loops[header] = _reach(predecessors, latches, header) | {header}
    return loops


def _choose_syntax(text: str) -> Syntax:
    return AMDGCN if ".amdgcn_target" in text else SASS


def read_code(text: str, kernel: str) -> Code:
    syntax = _choose_syntax(text)

    def read_number(pattern: str) -> int:
        return int(re.findall(pattern.replace("{name}", re.escape(kernel)), text)[0], 0)

    def read_width(opcode: str) -> int:
        return next((n for n, mark in syntax.widths.items() if re.search(mark, opcode)), 4)

    instructions, _ = _read_kernel(text, kernel, syntax)
    widths = {read_width(get_opcode(x)) for x in instructions if re.match(syntax.load, x)}
    return Code(widths, read_number(syntax.registers), read_number(syntax.local_bytes))


class _Kernel:
    def __init__(self, text: str, name: str) -> None:
        self.syntax, self.code = _choose_syntax(text), read_code(text, name)
        self.instructions, self.successors = _read_kernel(text, name, self.syntax)
        first, second = map(self.find, self.syntax.multiplies)
        self.multiplies = first or second

    def find(self, pattern: str) -> set[int]:
        return {i for i, each in enumerate(self.instructions) if re.match(pattern, each)}

    def list_main_loops(self) -> dict[int, set[int]]:
        """The innermost that multiply the most, by their headers, in order."""
        every = sorted(_list_loops(self.successors).items())
        loops = {head: body for head, body in every if body & self.multiplies}
        counts = {
            head: len(body & self.multiplies)
            for head, body in loops.items()
            if not any(other < body for other in loops.values())
        }
        return {head: loops[head] for head, n in counts.items() if n == max(counts.values())}

    def find_shortest_path(self, header: int, body: set[int]) -> list[int]:
        """From the header back to it, through each of the loop's multiplies."""
        wanted = len(body & self.multiplies)
        # A state is a position, and how many multiplies lie before it.
        waiting = deque([(header, 0)])
        origins: dict[tuple[int, int], tuple[int, int] | None] = {(header, 0): None}
        while waiting:
            node, done = state = waiting.popleft()
            done += node in self.multiplies
            if header in self.successors[node] and done == wanted:
                path = [state]
                while origin := origins[path[-1]]:
                    path.append(origin)
                return [position for position, _ in reversed(path)]
            for following in self.successors[node]:
                if following in body and following != header and (following, done) not in origins:
                    origins[following, done] = state
                    waiting.append((following, done))
        raise ValueError("no path through the main loop has all of its multiplies")

    def describe(self, body: list[int]) -> MainLoop:
        kinds = [self.multiplies, self.find(self.syntax.division), self.find(self.syntax.power)]
        kinds.append(self.find(self.syntax.arithmetic) - self.multiplies)
        multiplies, divisions, powers, arithmetic = (
            [get_opcode(self.instructions[i]) for i in body if i in kind] for kind in kinds
        )
        listed = [self.instructions[i] for i in body]
        code = self.code
        return MainLoop(
            listed, multiplies, divisions, powers, arithmetic, code.registers, code.local_bytes
        )


def find_main_loop(text: str, name: str) -> MainLoop | None:
    """None if no loop of the kernel multiplies."""
    kernel = _Kernel(text, name)
    for header, body in kernel.list_main_loops().items():
        end = max(kernel.find(kernel.syntax.end))
        return kernel.describe(sorted(i for i in body if i <= end or header > end))
    return None


def find_shortest_turn(text: str, name: str) -> MainLoop | None:
    """The fewest instructions that a turn with all the multiplies takes, in any such loop."""
    kernel = _Kernel(text, name)
    paths = [kernel.find_shortest_path(*loop) for loop in kernel.list_main_loops().items()]
    return kernel.describe(min(paths, key=len)) if paths else None
