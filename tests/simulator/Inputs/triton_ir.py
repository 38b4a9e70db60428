"""Compiles a Triton kernel with no GPU, and spells its LLVM IR in the ops that the simulator takes.

Triton writes most instructions as inline PTX. Each rule here only renames one: every descriptor,
address and register stays as Triton computed it.

Triton takes two liberties that the race check refuses, and both are mended here. TMA overwrites
what tcgen05.alloc wrote, with no proxy fence. And all threads store the same byte that tells the
roles what to do.
"""

import os
import re
import subprocess
import tempfile
import warnings

from harness import names

os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()
warnings.simplefilter("ignore")

SHARED, CLUSTER, TENSOR = "!llvm.ptr<3>", "!llvm.ptr<7>", "!llvm.ptr<6>"
CALL = re.compile(
    r'\s*(?:(%\w+) = )?llvm\.(?:inline_asm[^"]*"(.*)", "(.*?)" ?|call_intrinsic "llvm\.(.*?)"\()'
    r"([%\w, ]*)\)? : \((.*)\) -> (.*)"
)
PROXY_FENCE = "nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}"
ROLE_STORE = re.compile(r"\s*llvm\.store .* : i8, !llvm\.ptr<3>")
RULES = []


def rule(pattern):
    return lambda function: RULES.append((re.compile(pattern), function))


class Call:
    """One instruction. A rule's operands are their texts in the PTX, such as `$2` or `$0 + 16`."""

    def __init__(self, result, constraints, operands, types, result_type):
        self.result, self.type, self.lines = result, result_type, []
        self.outputs = constraints.count("=")
        self.operands = operands.split(", ") if operands else []
        types = re.sub(r" \{.*?\}", "", types).split(", ")
        self.types = dict(zip(self.operands, types, strict=False))

    def make(self, text, type):
        name = next(names)
        self.lines.append(f"{name} = {text}")
        self.types[name] = type
        return name

    def constant(self, value, type="i32"):
        return self.make(f"llvm.mlir.constant({value} : {type}) : {type}", type)

    def get(self, text, type=None):
        """The operand, in that type if one is given."""
        name, _, offset = text.replace(" ", "").partition("+")
        if not name.startswith(("$", "%")):
            return self.constant(name, type or "i32")
        value = self.operands[int(name[1:]) - self.outputs] if name[0] == "$" else name
        if offset and int(offset):
            value = self.make(f"llvm.add {value}, {self.constant(offset)} : i32", "i32")
        own = self.types[value]
        if type in (None, own):
            return value
        cast = "inttoptr" if "ptr" in type else "trunc" if type == "i16" else "bitcast"
        cast = "addrspacecast" if "ptr" in own else cast
        return self.make(f"llvm.{cast} {value} : {own} to {type}", type)

    def get_all(self, text, type=None):
        return [self.get(each, type) for each in text.split(",")]

    def join(self, values, type):
        whole = self.make(f"llvm.mlir.poison : {type}", type)
        for i, value in enumerate(values):
            place = f"insertelement {value}, {whole}[{self.constant(i)} : i32]"
            place = place if "vector" in type else f"insertvalue {value}, {whole}[{i}]"
            whole = self.make(f"llvm.{place} : {type}", type)
        return whole

    def give(self, vector):
        """A vector's elements are the instruction's results."""
        type = self.types[vector]
        each = (
            f"llvm.extractelement {vector}[{self.constant(i)} : i32]" for i in range(self.outputs)
        )
        values = [self.make(f"{text} : {type}", "i32") for text in each]
        whole = values[0] if self.outputs == 1 else self.join(values, self.type)
        return f"{self.result} = llvm.freeze {whole} : {self.type}"

    def in_leader(self, address):
        """Triton clears bit 24, which holds a block's rank on a GPU but not in the simulator."""
        own = self.get(address, SHARED)
        return self.make(f"nvvm.mapa {own}, {self.constant(0)} : {SHARED} -> {CLUSTER}", CLUSTER)


def group(size, key="group"):
    return f"{key} = #nvvm.cta_group<cta_{size}>"


@rule(r"(?:mov\.u32 \$\d+, 0x0;)+ld\.global\S* \{.*\}, \[(.*)\]")
def _(c, address):
    type = f"vector<{c.outputs}xi32>"
    return c.give(c.make(f"llvm.load {c.get(address)} : !llvm.ptr<1> -> {type}", type))


@rule(r"st\.global\S* \[(.*)\], \{(.*)\}")
def _(c, address, values):
    type = f"vector<{values.count('$')}xi32>"
    return f"llvm.store {c.join(c.get_all(values), type)}, {c.get(address)} : {type}, !llvm.ptr<1>"


@rule(r"mov\.b32 \$0, (.*)")
def _(c, value):
    return f"{c.result} = llvm.freeze {c.get(value)} : i32"


@rule(r"mbarrier\.init\S* \[(.*)\], (.*)")
def _(c, barrier, count):
    return f"nvvm.mbarrier.init {c.get(barrier)}, {c.get(count)} : {SHARED}, i32"


@rule(r"mbarrier\.(inval|arrive)\.shared\S* (?:_, )?\[(.*)\]")
def _(c, verb, barrier):
    return f"nvvm.mbarrier.{verb} {c.get(barrier)} : {SHARED}"


@rule(r"mbarrier\.arrive\.expect_tx\.shared::(\w+)\S* _, \[(.*)\], (.*)")
def _(c, space, barrier, size):
    address = c.in_leader(barrier) if space == "cluster" else c.get(barrier)
    return f"nvvm.mbarrier.arrive.expect_tx {address}, {c.get(size)} : {c.types[address]}, i32"


@rule(r"\{(?:@!(\S+) bra.uni skipWait;)?.*try_wait\.parity\S* complete, \[(.*?)\], (.*?);.*")
def _(c, predicate, barrier, parity):
    operands = f"{c.get(barrier)}, {c.get(parity)}, {c.constant(1)} : {SHARED}, i32, i32"
    wait = f"nvvm.mbarrier.try_wait.parity {operands}"
    return f"scf.if {c.get(predicate)} {{ {wait} }}" if predicate else wait


@rule(r"fence\.mbarrier_init.*")
def _(c):
    return "nvvm.fence.mbarrier.init"


@rule(r"cp\.async\.bulk\.tensor\.2d(\.cta_group::2)?\S* \[(.*?)\], \[(.*?), \{(.*)\}\], \[(.*)\]")
def _(c, is_pair, to, tensor_map, box, barrier):
    if is_pair:
        number = c.make(f"llvm.ptrtoint {c.in_leader(barrier)} : {CLUSTER} to i32", "i32")
        barrier = c.get(number, SHARED)
    c.lines.append(PROXY_FENCE)
    operands = f"{c.get(to, CLUSTER)}, {c.get(tensor_map)}, {c.get(barrier)}"
    return (
        f"nvvm.cp.async.bulk.tensor.shared.cluster.global {operands},"
        f" box[{', '.join(c.get_all(box))}] {{{group(2) if is_pair else ''}}}"
        f" : {CLUSTER}, !llvm.ptr"
    )


@rule(r"tcgen05\.(alloc|dealloc)\.cta_group::(\d)\S* \[?(.*?)\]?, (.*)")
def _(c, verb, size, address, columns):
    address = c.get(address)
    operands = f"{address}, {c.get(columns)} {{{group(size)}}} : {c.types[address]}, i32"
    return f"nvvm.tcgen05.{verb} {operands}"


@rule(r"tcgen05\.relinquish.*")
def _(c):
    return "nvvm.tcgen05.relinquish_alloc_permit"


@rule(r"tcgen05\.commit\.cta_group::(\d)\S* \[(.*)\](?:, (.*))?")
def _(c, size, barrier, mask):
    rest, types = (f", multicast_mask = {c.get(mask, 'i16')}", ", i16") if mask else ("", "")
    return f"nvvm.tcgen05.commit {c.get(barrier, SHARED)}{rest} {{{group(size)}}} : {SHARED}{types}"


@rule(r"tcgen05\.mma\.cta_group::(\d)\.kind::(\w+) \[(.*)\], (.*)")
def _(c, size, kind, sums, rest):
    operands = ", ".join([c.get(sums, TENSOR), *c.get_all(rest)])
    return (
        f"nvvm.tcgen05.mma {operands} {{kind = #nvvm.tcgen05_mma_kind<{kind}>,"
        f" {group(size, 'ctaGroup')}}} : ({TENSOR}, i64, i64, i32, i1)"
    )


@rule(
    r"tcgen05\.mma\S*::1\.kind::(\w+)\.block_scale\.(\w+) \[(.*?)\], (.*?),"
    r" \[(.*)\], \[(.*)\], (.*)"
)
def _(c, kind, block, sums, descriptors, first, second, adds):
    operands = [c.get(sums, TENSOR), *c.get_all(descriptors), c.get(adds)]
    operands += [c.get(first, TENSOR), c.get(second, TENSOR)]
    return (
        f"nvvm.tcgen05.mma.block_scale {', '.join(operands)}"
        f" {{kind = #nvvm.block_scale_kind<{kind}>,"
        f" blockScale = #nvvm.tcgen05_mma_block_scale<{block}>, {group(1, 'ctaGroup')}}}"
        f" : ({TENSOR}, i64, i64, i32, i1, {TENSOR}, {TENSOR})"
    )


def describe_access(c, shape, offset, count):
    half = f", {c.constant(offset, 'i64')}" if offset else ""
    return f"{half} {{shape = #nvvm.tcgen05_ldst_shape<shape_{shape}>}} : vector<{count}xi32>"


@rule(r"tcgen05\.ld\.sync\.aligned\.(\w+)\S* \{.*\}, \[(.*)\](?:, (\d+))?")
def _(c, shape, address, offset):
    load = f"nvvm.tcgen05.ld {c.get(address, TENSOR)}{describe_access(c, shape, offset, c.outputs)}"
    return c.give(c.make(load, f"vector<{c.outputs}xi32>"))


@rule(r"tcgen05\.st\.sync\.aligned\.(\w+)\S* \[(.*)\], (?:(\d+), )?\{(.*)\}")
def _(c, shape, address, offset, values):
    words = c.get_all(values, "i32")
    operands = f"{c.get(address, TENSOR)}, {c.join(words, f'vector<{len(words)}xi32>')}"
    return f"nvvm.tcgen05.st {operands}{describe_access(c, shape, offset, len(words))}"


FRAGMENTS = r"\{.*?\}, \{(.*?)\}, \{(.*?)\}, \{(.*?)\}"


def list_fragments(c, type, a, b, sums):
    lists = c.get_all(a, type), c.get_all(b, type), c.get_all(sums)
    return " ".join(f"{name}[{', '.join(each)}]" for name, each in zip("ABC", lists, strict=True))


@rule(r"mma\.sync\.aligned\.m16n8k16\.row\.col\.f32\.f16\.f16\.f32 " + FRAGMENTS)
def _(c, *fragments):
    return (
        f"{c.result} = nvvm.mma.sync {list_fragments(c, 'vector<2xf16>', *fragments)}"
        " {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>,"
        f" shape = #nvvm.shape<m = 16, n = 8, k = 16>}}"
        f" : (vector<2xf16>, vector<2xf16>, f32) -> {c.type}"
    )


@rule(
    r"mma\.sync\.aligned\.m16n8k(\d+)\.row\.col\.kind::(\w+)\.block_scale\.scale_vec::(\d)X"
    rf"\.f32\.(\w+)\.(\w+)\.f32\.(\w+) {FRAGMENTS}, (\S+), \{{(.*?)\}}, (\S+), \{{(.*?)\}}"
)
def _(c, k, kind, count, a, b, scale, *operands):
    first, second = (
        ", ".join([c.get(word), *c.get_all(selectors, "i16")])
        for word, selectors in (operands[3:5], operands[5:])
    )
    return (
        f"{c.result} = nvvm.mma.block_scale {list_fragments(c, 'i32', *operands[:3])}"
        f" scaleA[{first}] scaleB[{second}] {{shape = #nvvm.shape<m = 16, n = 8, k = {k}>,"
        f" multiplicandAPtxType = #nvvm.mma_type<{a}>, multiplicandBPtxType = #nvvm.mma_type<{b}>,"
        f" scaleVecSize = #nvvm.scale_vec_size<x{count}>, kind = #nvvm.block_scale_kind<{kind}>,"
        f" blockScaleFormat = #nvvm.block_scale_format<{scale}>}} : (i32, i32, f32) -> {c.type}"
    )


def call_tied(c, sums, others, text, constraints):
    """Inline PTX whose results are its first operands."""
    tied = ["=f"] * len(sums) + list(map(str, range(len(sums))))
    types = ", ".join(c.types[each] for each in sums + others)
    return (
        f'{c.result} = llvm.inline_asm has_side_effects "{text}", "{",".join(tied + constraints)}"'
        f" {', '.join(sums + others)} : ({types}) -> {c.type}"
    )


@rule(r"(wgmma\.mma_async\S*m64n(\d+)k16\S*) \{.*?\}, (?:\{(.*)\}|(\S+)), (\S+), (\S+), 1, 1, (.*)")
def _(c, opcode, n, fragment, descriptor, second, adds, transposes):
    count, adds = c.outputs, adds != "0"
    sums = c.operands[:count] if adds else [c.make("llvm.mlir.poison : f32", "f32")] * count
    if fragment:
        words = [f"${i}" for i in range(2 * count + 5)]
        lists = f"{{{', '.join(words[:count])}}}, {{{', '.join(words[-5:-1])}}}, {words[-1]}"
        text = f"{opcode} {lists}, {int(adds)}, 1, 1, {transposes};"
        return call_tied(c, sums, [*c.get_all(fragment), c.get(second)], text, list("rrrrl"))
    assert transposes == "0, 0"
    return (
        f"{c.result} = nvvm.wgmma.mma_async {c.get(descriptor)}, {c.get(second)},"
        f" {c.join(sums, c.type)},"
        f" #nvvm.shape<m = 64, n = {n}, k = 16>, D [<f32>, <{'one' if adds else 'zero'}>],"
        f" A [<f16>, <one>, <row>], B [<f16>, <one>, <col>] : {c.type} -> {c.type}"
    )


@rule(r"// wait for regs:.*(wgmma\.wait_group.*)")
def _(c, text):
    return call_tied(c, c.operands, [], text + ";", [])


PLAIN = {
    r"nvvm\.barrier\.cluster\.arrive\.aligned": "nvvm.cluster.arrive",
    r"nvvm\.barrier\.cluster\.arrive\.relaxed\.aligned": "nvvm.cluster.arrive.relaxed",
    r"nvvm\.barrier\.cluster\.wait\.aligned": "nvvm.cluster.wait",
    r"nvvm\.barrier\.cta\.sync.*\.all": "nvvm.barrier id = {0}",
    r"nvvm\.barrier\.cta\.sync.*\.count": "nvvm.barrier id = {0} number_of_threads = {1}",
    r"nvvm\.bar\.warp\.sync": "nvvm.bar.warp.sync {0} : i32",
    r"nvvm\.fence\.proxy\.async.*": "nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async>}}",
    r"nvvm\.shfl\.sync\.idx\.i32": "{result} = nvvm.shfl.sync idx {0}, {1}, {2}, {3} : i32 -> i32",
    r"nvvm\.tcgen05\.wait\.ld": "nvvm.tcgen05.wait #nvvm.tcgen05_wait<load>",
    r"nvvm\.tcgen05\.wait\.st": "nvvm.tcgen05.wait #nvvm.tcgen05_wait<store>",
    r"nvvm\.wgmma\.commit_group.*": "nvvm.wgmma.commit.group.sync.aligned",
    r"nvvm\.wgmma\.fence.*": "nvvm.wgmma.fence.aligned",
    r"nvvm\.setmaxnreg.*|amdgcn\.asyncmark": "",
    r"amdgcn\.workitem\.id\.x": "{result} = rocdl.workitem.id.x : i32",
    r"amdgcn\.readfirstlane\.i32": "{result} = rocdl.readfirstlane {0} : i32",
    r"amdgcn\.s\.barrier": "rocdl.s.barrier",
    r"amdgcn\.ds\.read\.tr16.*": "{result} = rocdl.ds.read.tr16.b64 {0} : !llvm.ptr<3> -> {type}",
    r"amdgcn\.global\.load\.async\.lds": "rocdl.load.to.lds {0}, {1}, 16, 0, 0 : !llvm.ptr<1>",
    # LLVM 22 cannot count the loads between marks, so this waits for them all.
    r"amdgcn\.wait\.asyncmark": "rocdl.s.waitcnt 0",
}
for name, form in PLAIN.items():
    rule(name)(lambda c, form=form: form.format(*c.operands, result=c.result, type=c.type))


@rule(r"nvvm\.elect\.sync")
def _(c):
    values = [c.constant(0), c.make("nvvm.elect.sync -> i1", "i1")]
    return f"{c.result} = llvm.freeze {c.join(values, c.type)} : {c.type}"


@rule(r"nvvm\.(ld|st)matrix\.sync\.aligned\.m8n8\.x(\d)(\.trans)?.*")
def _(c, verb, count, turns):
    operands, types = ", ".join(c.operands), ", ".join(c.types[each] for each in c.operands)
    form = (
        f"layout = #nvvm.mma_layout<{'col' if turns else 'row'}>,"
        " shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>,"
        " eltType = #nvvm.ld_st_matrix_elt_type<b16>"
    )
    if verb == "st":
        return f"nvvm.stmatrix {operands} {{{form}}} : {types}"
    form = f"{{num = {count} : i32, {form}}}"
    return f"{c.result} = nvvm.ldmatrix {operands} {form} : ({types}) -> {c.type}"


@rule(r"amdgcn\.(mfma\..*?)(?:\.v\di32)*")
def _(c, name):
    types = ", ".join(c.types[each] for each in c.operands)
    return f"{c.result} = rocdl.{name} {', '.join(c.operands)} : ({types}) -> {c.type}"


def respell(line, has_roles):
    if ROLE_STORE.fullmatch(line) and has_roles:
        call = Call(None, "", "", "", None)
        thread = call.make("nvvm.read.ptx.sreg.tid.x : i32", "i32")
        first = call.make(f'llvm.icmp "eq" {thread}, {call.constant(0)} : i32', "i1")
        return "\n".join([*call.lines, f"scf.if {first} {{ {line} }}"])
    found = CALL.fullmatch(line)
    if not found:
        return line
    result, text, constraints, intrinsic, *rest = found.groups()
    call = Call(result, constraints or "", *rest)
    text = intrinsic or re.sub(r"\\0[A9]", "", text).strip("; ")
    predicate, text = re.fullmatch(r"(?:@(\$\d+) )?(.*)", text).groups()
    for pattern, function in RULES:
        if parts := pattern.fullmatch(text):
            op = function(call, *parts.groups())
            op = f"scf.if {call.get(predicate)} {{ {op} }}" if predicate else op
            return "\n".join([*call.lines, op])
    raise NotImplementedError(text)


def compile_kernel(kernel, types, constants, target, **options):
    """The module, and Triton's metadata. `types` are those of the arguments, in Triton's words."""
    from triton import compile
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource
    from triton.experimental.gluon._runtime import GluonASTSource

    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    aligned = {(i,): [["tt.divisibility", 16]] for i, each in enumerate(types) if each[0] == "*"}
    source = GluonASTSource if kernel.is_gluon() else ASTSource
    gpu = ("hip", target, 64) if target[0] == "g" else ("cuda", int(target[3:-1]), 32)
    made = compile(source(kernel, signature, constants, aligned), GPUTarget(*gpu), options)
    command = ["mlir-translate", "--import-llvm"]
    text = subprocess.run(command, input=made.asm["llir"], text=True, capture_output=True).stdout
    lines = [line for line in text.splitlines() if not re.match(r"\s*llvm.func @llvm\.", line)]
    # A descriptor's sizes are parameters that nothing reads, and the simulator passes 64 bits.
    lines = [line.replace(": i32", ": i64") if "llvm.func" in line else line for line in lines]
    return "\n".join(respell(line, constants.get("ROLES")) for line in lines), made.metadata
