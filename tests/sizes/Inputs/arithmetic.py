"""Compares integer ops on sizes with Python's, in the manifest, the kernel and the reference."""

import itertools
import json
import operator
import subprocess
import sys
from pathlib import Path
from random import Random

import numpy
from runner import check, run

WIDTHS = {"index": 64, "i64": 64, "i32": 32, "i8": 8}


def wrap(value, width):
    return (value + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def truncate(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def round_up(a, b):
    return -(-a // b)


SIGNED = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "minsi": min,
    "maxsi": max,
    "divsi": truncate,
    "remsi": lambda a, b: a - truncate(a, b) * b,
    "floordivsi": operator.floordiv,
    "ceildivsi": round_up,
}
UNSIGNED = {
    "minui": min,
    "maxui": max,
    "divui": operator.floordiv,
    "remui": operator.mod,
    "ceildivui": round_up,
}
ORDERS = ["lt", "le", "gt", "ge"]
PREDICATES = ["eq", "ne", *(sign + order for sign in "su" for order in ORDERS)]
LOGIC = {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}
MAPS = {
    "apply affine_map<(a)[b] -> (a floordiv 3 + a mod 4 * 2 - b ceildiv 5)>": (
        lambda a, b: a // 3 + a % 4 * 2 - round_up(b, 5)
    ),
    "min affine_map<(a)[b] -> (a, b - 2, 3)>": lambda a, b: min(a, b - 2, 3),
    "max affine_map<(a)[b] -> (-a, b floordiv 2)>": lambda a, b: max(-a, b // 2),
}


class Function:
    """Integers that follow from two sizes. Each is a name in the text, and a function of them."""

    def __init__(self):
        self.lines, self.rules = [], {}
        zero = self.constant(0)
        self.n = self.add(f"tensor.dim %x, {zero} : tensor<?xi8>", lambda v: v["n"])
        self.m = self.add(f"tensor.dim %y, {zero} : tensor<?xi8>", lambda v: v["m"])

    def add(self, text, rule=None):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"  {name} = {text}\n")
        if rule:
            self.rules[name] = rule
        return name

    def constant(self, value):
        return self.add(f"arith.constant {value} : index", lambda v: value)

    def cast(self, a, source, to, suffix=""):
        span = 2 ** WIDTHS[source]
        return self.add(
            f"arith.index_cast{suffix} {a} : {source} to {to}",
            lambda v: wrap(v[a] % span if suffix else v[a], WIDTHS[to]),
        )

    def binary(self, op, a, b, kind="index", suffix=""):
        if kind != "index":
            a, b = (self.cast(each, "index", kind) for each in (a, b))
        width = WIDTHS[kind]

        def rule(v):
            if op in SIGNED:
                return wrap(SIGNED[op](v[a], v[b]), width)
            exact = UNSIGNED[op](v[a] % 2**width, v[b] % 2**width)
            if "div" in op and exact >= 2**63:
                raise OverflowError
            return wrap(exact, width)

        result = self.add(f"arith.{op} {a}, {b} : {kind}", rule)
        return result if kind == "index" else self.cast(result, kind, "index", suffix)

    def compare(self, predicate, a, b):
        def rule(v):
            pair = [v[each] % 2**64 if predicate[0] == "u" else v[each] for each in (a, b)]
            return getattr(operator, predicate[-2:])(*pair)

        return self.add(f"arith.cmpi {predicate}, {a}, {b} : index", rule)

    def logic(self, op, a, b):
        return self.add(f"arith.{op} {a}, {b} : i1", lambda v: LOGIC[op](v[a], v[b]))

    def select(self, test, a, b):
        return self.add(f"arith.select {test}, {a}, {b} : index", lambda v: v[a if v[test] else b])

    def affine(self, text, a, b):
        return self.add(f"affine.{text}({a})[{b}]", lambda v: MAPS[text](v[a], v[b]))

    def evaluate(self, n, m):
        """What the launcher refuses is left out: a division by 0, or a quotient past 63 bits."""
        values = {"n": n, "m": m}
        for name, rule in self.rules.items():
            try:
                values[name] = rule(values)
            except (ZeroDivisionError, OverflowError, KeyError):
                continue
        return values

    def write(self, path, results, kind):
        kinds = ", ".join([kind] * len(results))
        path.write_text(
            f"func.func @f(%x: tensor<?xi8>, %y: tensor<?xi8>, %table: tensor<256xi64>)"
            f" -> ({kinds}) {{\n{''.join(self.lines)}  return {', '.join(results)} : {kinds}\n}}\n"
        )


def apply_every_op(f):
    a, b = f.binary("subi", f.n, f.constant(10)), f.binary("subi", f.m, f.constant(4))
    values = [f.affine(text, a, b) for text in MAPS]
    for op in SIGNED | UNSIGNED:
        values += [f.binary(op, a, b), f.binary(op, a, f.constant(4)), f.binary(op, a, b, "i32")]
    values += [f.select(f.compare(predicate, a, b), a, f.m) for predicate in PREDICATES]
    tests = f.compare("slt", a, b), f.compare("sgt", f.n, f.m)
    values += [f.select(f.logic(op, *tests), a, b) for op in LOGIC]
    values += [f.binary("muli", a, f.constant(50), "i8", suffix) for suffix in ("", "ui")]
    return values


def draw_values(f, random):
    """Chains of ops, of which the compiler proves and folds what it can."""

    def draw(depth):
        if depth == 0:
            return random.choice([f.n, f.m, f.n, f.constant(random.choice([-3, -1, 1, 2, 4, 7]))])
        a, b = draw(depth - 1), draw(random.randrange(min(depth, 2)))
        if random.random() < 0.3:
            test = f.compare(random.choice(PREDICATES), a, b)
            return f.select(test, *random.sample([a, b, draw(0)], 2))
        op = random.choice([*SIGNED, "subi", "minui", "maxui"])
        # A divisor that is always 0 is an error.
        if "div" in op or "rem" in op:
            b = f.binary("addi", f.binary("muli", b, f.constant(2)), f.constant(1))
        return f.binary(op, a, b)

    return [draw(random.choice([2, 3])) for _ in range(150)]


def try_manifest(path, make_values):
    """Each value, and its negative, is the size of a result where it is positive."""
    f = Function()
    zero, sizes = f.constant(0), []
    for value in make_values(f):
        sizes += [f.binary("maxsi", each, zero) for each in (value, f.binary("subi", zero, value))]
    kind = "tensor<?x0xi8>"
    f.write(path, [f.add(f"tensor.empty({size}) : {kind}") for size in sizes], kind)
    command = ["heddle", "compile", path, "--target=sm_80", "--emit=manifest"]
    buffers = json.loads(subprocess.check_output(command))["buffers"][3:]
    codes = [compile(str(buffer["shape"][0]), "manifest", "eval") for buffer in buffers]
    functions = {"floordiv": operator.floordiv, "ceildiv": round_up, "mod": operator.mod}
    for n, m in itertools.product(range(15), range(9)):
        values = f.evaluate(n, m)
        for size, code, buffer in zip(sizes, codes, buffers, strict=True):
            if size in values:
                found = eval(code, functions | {"arg0_0": n, "arg1_0": m})
                assert found == values[size], (size, n, m, found, values[size], buffer["shape"])


def try_kernel(path):
    """Each value is added to a sum by the kernel, and is the offset of a slice at launch."""
    f = Function()
    values, kind = apply_every_op(f), "tensor<1xi64>"
    total = f.add(f"arith.constant dense<0> : {kind}")
    table = numpy.random.default_rng(0).integers(0, 2**30, 256)
    terms = []
    for weight, value in enumerate(values, 1):
        offset = f.add(f"affine.apply affine_map<(a) -> (a mod 251)>({value})")
        element = f"tensor.extract_slice %table[{offset}] [1] [1] : tensor<256xi64> to {kind}"
        scaled = f.binary("muli", f.binary("remsi", value, f.constant(1009)), f.constant(weight))
        splat = f"tensor.splat {f.cast(scaled, 'index', 'i64')} : {kind}"
        for term in f.add(element), f.add(splat):
            total = f.add(f"linalg.add ins({total}, {term} : {kind}, {kind}) outs({total} : {kind})"
                          f" -> {kind}")  # fmt: skip
        terms.append((value, scaled))
    f.write(path, [total], kind)
    for n, m in (3, 1), (3, 7), (17, 1), (17, 7):
        known = f.evaluate(n, m)
        wanted = sum(table[known[value] % 251] + known[scaled] for value, scaled in terms)
        found = run(path, "f", [numpy.zeros(n, "int8"), numpy.zeros(m, "int8"), table])
        assert not isinstance(found, str) and found[0] == wanted, (n, m, found, wanted)
    check(path, "f", ["3", "1"])
    check(path, "f", ["3", "7"])


file = Path(sys.argv[1])
try_manifest(file, apply_every_op)
try_manifest(file, lambda f: draw_values(f, Random(0)))
try_kernel(file)
