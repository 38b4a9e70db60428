"""Reads mechanisms.txt, whose first lines explain it, and writes each row's payload and script."""

import itertools
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from trial.payloads import TYPES, parse_row

# Each structural step, in the order in which they apply, and the handles that it returns. The
# first is the contraction, which the next step takes.
STRUCTURAL_STEPS = {
    "swap_operands": ["%swapped"],
    "split_k": ["%parts"],
    "tile_to_blocks": ["%tile", "%grid"],
    "tile_k": ["%step", "%k"],
    "promote_operands": ["%promoted", "%a", "%b"],
}
# The hardware steps that are not about the grid.
HANDLES = {
    "map_to_fma": ["%promoted"],
    "map_to_mma": ["%promoted"],
    "copy_with": ["%a", "%b"],
    "pipeline": ["%k"],
    "specialize_warps": ["%k"],
    "stagger_warps": ["%k"],
}
BINARY_OPS = ("arith.divf", "arith.remf")
CHOICES = r"\{([^{}]*)\}"


@dataclass(frozen=True)
class Mechanism:
    name: str
    after: str
    targets: str
    payload: str
    steps: str
    judges: str

    def suits(self, target: str) -> bool:
        return any(fnmatchcase(target, pattern) for pattern in self.targets.split())

    def extend(self, base: "Mechanism") -> "Mechanism":
        own = _split_steps(self.steps)
        steps = own if "default" in own else _split_steps(base.steps) | own
        return replace(
            self,
            targets=self.targets or base.targets,
            payload=self.payload or base.payload,
            steps="; ".join(f"{name} {rest}" for name, rest in steps.items()),
        )

    def expand(self) -> Iterator["Mechanism"]:
        """A mechanism for each way to choose from its braces."""
        pieces = re.split(CHOICES, f"{self.payload}|{self.steps}")
        for chosen in itertools.product(*(piece.split("/") for piece in pieces[1::2])):
            pieces[1::2] = chosen
            payload, steps = "".join(pieces).split("|")
            suffix = re.findall("[A-Za-z0-9]+", " ".join(chosen))
            yield replace(self, name="-".join([self.name, *suffix]), payload=payload, steps=steps)

    def write_payload(self, kernels: Path) -> tuple[str, list[str]]:
        """Its text, and the options that it is compiled with."""
        first, *rest = self.payload.split()
        if first.endswith(".mlir"):
            return (kernels / first).read_text(), rest
        if first == "ops":
            return _write_ops(rest), ["--shape=64", "--shape=64"]
        types, layout, epilogue = [*rest, "none"][:3]
        narrow, _, out = types.partition(">")
        sizes = ["1", *first.split("x")][-4:]
        row = parse_row(
            dict(zip(("batch", "m", "n", "k"), sizes, strict=True))
            | {"group": "-", "name": self.name, "layout": layout, "epilogue": epilogue}
            | {"in": narrow, "out": out or ("i32" if narrow == "i8" else "f32")}
        )
        return row.payload(), [] if self.write_schedule() else row.knobs

    def write_schedule(self) -> str | None:
        steps = _split_steps(self.steps)
        if not steps.keys() - {"default"}:
            return None
        lines, last = ["%mm = transform.heddle.match_contraction in %root"], "%mm"
        for name, results in STRUCTURAL_STEPS.items():
            if name in steps:
                step = f"{', '.join(results)} = transform.heddle.{name} {last} {steps.pop(name)}"
                lines.append(step)
                last = results[0]
        for name, rest in steps.items():
            handles = HANDLES.get(name, ["%grid"])
            lines.append(f"transform.heddle.{name} {', '.join(handles)} {rest}")
        return "".join(f"{line}\n" for line in lines)


def _split_steps(text: str) -> dict[str, str]:
    steps = (step.strip().partition(" ") for step in text.split(";"))
    return {name: rest for name, _, rest in steps if name}


def _write_ops(ops: list[str]) -> str:
    """A function of two vectors with a result for each op, which a comment before it names."""
    vector, each = "tensor<?xf32>", "affine_map<(i) -> (i)>"
    lines = []
    for index, op in enumerate(ops):
        if "." in op:
            body = f"%r = {op} {'%x, %y' if op in BINARY_OPS else '%x'} : f32"
        else:
            narrow = TYPES.get(op, op)
            body = f"%n = arith.truncf %x : f32 to {narrow}\n"
            body += f"    %r = arith.extf %n : {narrow} to f32"
        lines.append(f"""\
  // {op}
  %{index} = linalg.generic {{indexing_maps = [{each}, {each}], iterator_types = ["parallel"]}}
      ins(%xs : {vector}) outs(%ys : {vector}) {{
  ^bb0(%x: f32, %y: f32):
    {body}
    linalg.yield %r : f32
  }} -> {vector}
""")
    names, types = ", ".join(f"%{i}" for i in range(len(ops))), ", ".join(vector for _ in ops)
    head = f"func.func @ops(%xs: {vector}, %ys: {vector}) -> ({types}) {{\n"
    return f"{head}{''.join(lines)}  return {names} : {types}\n}}\n"


def read_mechanisms(path: Path, target: str) -> list[Mechanism]:
    """Those that suit the target."""
    found: dict[str, Mechanism] = {}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        cells = [cell.strip() for cell in line.split("|")]
        try:
            if len(cells) > 6 or not re.fullmatch(r"[a-z][a-z0-9-]*", cells[0]):
                raise ValueError("a row has at most six cells, and the first is a name like tma-2")
            row = Mechanism(*cells, *[""] * (6 - len(cells)))
            if row.after and row.after not in found:
                raise ValueError(f"no row above is called '{row.after}'")
            row = row.extend(found[row.after]) if row.after else row
            if not row.targets or not row.payload:
                raise ValueError("a row that comes after no other needs targets and a payload")
            for each in row.expand():
                if found.setdefault(each.name, each) is not each:
                    raise ValueError(f"a row above is also called '{each.name}'")
        except ValueError as error:
            sys.exit(f"error: {path}:{number}: {error}")
    return [row for row in found.values() if row.suits(target)]
