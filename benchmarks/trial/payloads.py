"""The rows of a suite file, and the linalg payload of each."""

import math
from dataclasses import dataclass
from pathlib import Path

from trial.tsv import NAMES, SIZE, check_cells, read_tsv

# The tables' names for types, where they are not MLIR's.
TYPES = {
    "tf32": "f32",
    "f8e4m3": "f8E4M3FN",
    "f8e5m2": "f8E5M2",
    "f8e4m3fnuz": "f8E4M3FNUZ",
    "f8e5m2fnuz": "f8E5M2FNUZ",
}

# Each epilogue's extra operands, by name and indices, and its body from %x to %y.
EPILOGUES = {
    "none": ({}, []),
    "bias_gelu": (
        {"bias": "n"},
        [
            "%half = arith.constant 0.5 : f32",
            "%c1 = arith.constant 0.797884583 : f32",
            "%c3 = arith.constant 0.0356774081 : f32",
            "%z = arith.addf %x, %bias_f32 : f32",
            "%z2 = arith.mulf %z, %z : f32",
            "%factor = math.fma %z2, %c3, %c1 : f32",
            "%inner = arith.mulf %z, %factor : f32",
            "%tanh = math.tanh %inner : f32",
            "%cdf = math.fma %tanh, %half, %half : f32",
            "%y = arith.mulf %z, %cdf : f32",
        ],
    ),
    "bias_residual": (
        {"bias": "n", "r": "mn"},
        ["%z = arith.addf %x, %bias_f32 : f32", "%y = arith.addf %z, %r_f32 : f32"],
    ),
    "swiglu": (
        {},
        [
            "%one = arith.constant 1.0 : f32",
            "%minus = arith.negf %x : f32",
            "%exp = math.exp %minus : f32",
            "%sum = arith.addf %exp, %one : f32",
            "%silu = arith.divf %x, %sum : f32",
            "%y = arith.mulf %silu, %x2 : f32",
        ],
    ),
}


@dataclass(frozen=True)
class Row:
    group: str
    name: str
    sizes: dict[str, int]
    operands: str
    result: str
    layout: str
    epilogue: str

    @property
    def knobs(self) -> list[str]:
        return ["--set", "tf32=1"] if self.operands == "tf32" else []

    @property
    def description(self) -> str:
        shape = [self.sizes[size] for size in ("bmnk" if self.sizes["b"] > 1 else "mnk")]
        return f"{'×'.join(map(str, shape))} {self.operands} {self.layout}"

    @property
    def operations(self) -> int:
        return 2 * math.prod(self.sizes.values()) * (2 if self.epilogue == "swiglu" else 1)

    @property
    def arguments(self) -> list[str]:
        """The names of the payload's, in order."""
        weights = ["b", "b2"] if self.epilogue == "swiglu" else ["b"]
        return ["a", *weights, *EPILOGUES[self.epilogue][0]]

    @property
    def problem(self) -> dict[str, object] | None:
        """A manifest's `problem` for a fused row that is one call to the vendor's library."""
        if self.epilogue not in ("bias_gelu", "bias_residual"):
            return None
        has_residual = self.epilogue == "bias_residual"
        return {
            "batch": self.sizes["b"],
            **{size: self.sizes[size] for size in "mnk"},
            "a": 0,
            "b": 1,
            "c": 3 if has_residual else None,
            "d": 4 if has_residual else 3,
            "layout": self.layout,
            "accumulator": "f32",
            "allows_tf32": self.operands == "tf32",
            "epilogue": "bias" if has_residual else "bias_gelu",
        }

    def _indices(self, letters: str) -> str:
        return ("b" if self.sizes["b"] > 1 and len(letters) > 1 else "") + letters

    def _tensor(self, letters: str, element: str) -> str:
        shape = "".join(f"{self.sizes[letter]}x" for letter in self._indices(letters))
        return f"tensor<{shape}{element}>"

    def _maps(self, loops: str, operands: list[str]) -> str:
        domain = ", ".join(self._indices(loops))
        maps = (f"affine_map<({domain}) -> ({', '.join(self._indices(o))})>" for o in operands)
        return f"indexing_maps = [{', '.join(maps)}]"

    def payload(self) -> str:
        narrow = TYPES.get(self.operands, self.operands)
        wide, zero = ("i32", "0") if narrow == "i8" else ("f32", "0.0")
        a = "mk" if self.layout[0] == "n" else "km"
        b = "kn" if self.layout[1] == "n" else "nk"
        products = ["", "2"] if self.epilogue == "swiglu" else [""]
        extras, _ = EPILOGUES[self.epilogue]

        lhs, rhs, total = self._tensor(a, narrow), self._tensor(b, narrow), self._tensor("mn", wide)
        arguments = [f"%a: {lhs}", *(f"%b{p}: {rhs}" for p in products)]
        arguments += [f"%{name}: {self._tensor(at, self.result)}" for name, at in extras.items()]
        lines = [
            f"%zero = arith.constant {zero} : {wide}",
            f"%empty = tensor.empty() : {total}",
            f"%init = linalg.fill ins(%zero : {wide}) outs(%empty : {total}) -> {total}",
            *(
                f"%product{p} = linalg.contract {self._maps('mnk', [a, b, 'mn'])} "
                f"ins(%a, %b{p} : {lhs}, {rhs}) outs(%init : {total}) -> {total}"
                for p in products
            ),
        ]
        result = self._tensor("mn", self.result)
        if self.result == wide:
            lines.append(f"return %product : {result}")
        else:
            lines += [*self._epilogue(products), f"return %result : {result}"]
        body = "".join(f"  {line}\n" for line in lines)
        name = self.name.replace("-", "_")
        return f"func.func @{name}({', '.join(arguments)}) -> {result} {{\n{body}}}\n"

    def _epilogue(self, products: list[str]) -> list[str]:
        extras, body = EPILOGUES[self.epilogue]
        inputs = [(f"product{p}", f"x{p}", "mn", "f32") for p in products]
        inputs += [(name, f"{name}_at", at, self.result) for name, at in extras.items()]
        names = ", ".join(f"%{name}" for name, _, _, _ in inputs)
        types = ", ".join(self._tensor(at, element) for _, _, at, element in inputs)
        elements = "".join(f"%{name}: {element}, " for _, name, _, element in inputs)
        maps = self._maps("mn", [*(at for _, _, at, _ in inputs), "mn"])
        loops = ", ".join('"parallel"' for _ in self._indices("mn"))
        result = self._tensor("mn", self.result)
        return [
            f"%out = tensor.empty() : {result}",
            f"%result = linalg.generic {{{maps}, iterator_types = [{loops}]}}",
            f"    ins({names} : {types}) outs(%out : {result}) {{",
            f"^bb0({elements}%unused: {self.result}):",
            *(f"  %{name}_f32 = arith.extf %{name}_at : {self.result} to f32" for name in extras),
            *(f"  {line}" for line in body),
            f"  %rounded = arith.truncf {'%y' if body else '%x'} : f32 to {self.result}",
            f"  linalg.yield %rounded : {self.result}",
            f"}} -> {result}",
        ]


COLUMNS = {
    **NAMES,
    "batch": SIZE,
    "m": SIZE,
    "n": SIZE,
    "k": SIZE,
    "in": (r"\w+", "a type, such as f16"),
    "out": (r"\w+", "a type, such as f16"),
    "layout": ("[nt][nt]", "nn, nt, tn or tt"),
    "epilogue": ("|".join(EPILOGUES), "one of " + ", ".join(EPILOGUES)),
}


def parse_row(cells: dict[str, str]) -> Row:
    check_cells(cells, COLUMNS)
    if cells["epilogue"] != "none" and cells["out"] in ("f32", "i32"):
        raise ValueError(f"an epilogue needs an 'out' narrower than f32, not {cells['out']}")
    return Row(
        group=cells["group"],
        name=cells["name"],
        sizes={"b": int(cells["batch"]), **{size: int(cells[size]) for size in "mnk"}},
        operands=cells["in"],
        result=cells["out"],
        layout=cells["layout"],
        epilogue=cells["epilogue"],
    )


def read_suite(path: Path) -> list[Row]:
    return read_tsv(path, COLUMNS, parse_row)
