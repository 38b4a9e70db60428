"""Writes a function in linalg, with one op for each of PyTorch's."""


def _tensor(shape: list[int], element: str) -> str:
    return f"tensor<{'x'.join([*map(str, shape), element])}>"


class Function:
    """Writes a payload. A value is known by its name, and its indices by a letter for each."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self.sizes = sizes
        self.arguments: list[str] = []
        self.lines: list[str] = []
        self.values: dict[str, tuple[str, str]] = {}

    def get_type(self, value: str) -> str:
        indices, element = self.values[value]
        return _tensor([self.sizes[index] for index in indices], element)

    def take(self, name: str, indices: str, element: str) -> str:
        self.values[f"%{name}"] = indices, element
        self.arguments.append(f"%{name}: {self.get_type(f'%{name}')}")
        return f"%{name}"

    def add(self, indices: str, element: str, op: str) -> str:
        """`op` ends where the result's type belongs."""
        name = f"%{len(self.values)}"
        self.values[name] = indices, element
        self.lines += f"{name} = {op} {self.get_type(name)}".splitlines()
        return name

    def list_operands(self, inputs: list[str], output: str) -> str:
        types = ", ".join(map(self.get_type, inputs))
        return f"ins({', '.join(inputs)} : {types}) outs({output} : {self.get_type(output)})"

    def fill(self, indices: str, number: str, element: str = "f32") -> str:
        empty = self.add(indices, element, "tensor.empty() :")
        start = f"%start{empty[1:]}"
        self.lines.append(f"{start} = arith.constant {number} : {element}")
        outs = f"outs({empty} : {self.get_type(empty)})"
        return self.add(indices, element, f"linalg.fill ins({start} : {element}) {outs} ->")

    def generic(self, inputs: list[str], output: str, body: list[str], loops: str = "") -> str:
        """The body goes from %a, %b and %out to %y. It reduces what the output has no index for."""
        loops = loops or max((self.values[each][0] for each in [*inputs, output]), key=len)
        indices, element = self.values[output]
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(self.values[each][0])})>"
            for each in [*inputs, output]
        )
        kinds = ", ".join('"parallel"' if loop in indices else '"reduction"' for loop in loops)
        scalars = (f"%{x}: {self.values[each][1]}" for x, each in zip("ab", inputs, strict=False))
        lines = [
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}",
            f"    {self.list_operands(inputs, output)} {{",
            f"^bb0({', '.join(scalars)}, %out: {element}):",
            *(f"  {line}" for line in [*body, f"linalg.yield %y : {element}"]),
            "} ->",
        ]
        return self.add(indices, element, "\n".join(lines))

    def map(self, inputs: list[str], body: list[str], element: str = "f32") -> str:
        indices = self.values[inputs[0]][0]
        return self.generic(inputs, self.add(indices, element, "tensor.empty() :"), body)

    def apply(self, op: str, *inputs: str) -> str:
        return self.map([*inputs], [f"%y = {op} {', '.join(['%a', '%b'][: len(inputs)])} : f32"])

    def apply_with(self, op: str, value: str, number: float) -> str:
        body = [f"%c = arith.constant {number:.9e} : f32", f"%y = {op} %a, %c : f32"]
        return self.map([value], body)

    def convert(self, value: str, element: str = "f32") -> str:
        if (before := self.values[value][1]) == element:
            return value
        op = "arith.extf" if element == "f32" else "arith.truncf"
        return self.map([value], [f"%y = {op} %a : {before} to {element}"], element)

    def reduce(self, value: str, op: str = "arith.addf", start: str = "0.0") -> str:
        """Over the last index."""
        output = self.fill(self.values[value][0][:-1], start)
        return self.generic([value], output, [f"%y = {op} %a, %out : f32"])

    def subtract_maximum(self, value: str) -> str:
        return self.apply("arith.subf", value, self.reduce(value, "arith.maximumf", "0xFF800000"))

    def softmax(self, value: str) -> str:
        powers = self.apply("math.exp", self.subtract_maximum(value))
        return self.apply("arith.divf", powers, self.reduce(powers))

    def contract(self, left: str, right: str, indices: str) -> str:
        operands = [self.values[left][0], self.values[right][0], indices]
        loops = ", ".join(dict.fromkeys(indices + operands[0]))
        maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(each)})>" for each in operands)
        listed = self.list_operands([left, right], self.fill(indices, "0.0"))
        return self.add(
            indices, "f32", f"linalg.contract indexing_maps = [{maps}]\n    {listed} ->"
        )

    def reshape(self, value: str, **parts: str) -> str:
        """Splits each index that `parts` names into its parts or, if it has those, joins them."""
        before, element = self.values[value]
        is_split, after = parts.keys() <= set(before), before
        for whole, each in parts.items():
            after = after.replace(whole, each) if is_split else after.replace(each, whole)
        coarse, fine = (before, after) if is_split else (after, before)
        groups = [[fine.index(part) for part in parts.get(index, index)] for index in coarse]
        op = f"tensor.collapse_shape {value} {groups}"
        if is_split:
            op = (
                f"tensor.expand_shape {value} {groups} output_shape {[self.sizes[x] for x in fine]}"
            )
        return self.add(after, element, f"{op} : {self.get_type(value)} into")

    def average(self, value: str) -> str:
        return self.apply_with("arith.divf", self.reduce(value), self.sizes["j"])

    def write(self, name: str, result: str) -> str:
        returned = self.get_type(result)
        body = "".join(f"  {line}\n" for line in [*self.lines, f"return {result} : {returned}"])
        head = f"func.func @{name.replace('-', '_')}({', '.join(self.arguments)}) -> {returned}"
        return f"{head} {{\n{body}}}\n"
