"""A bundle's generated C, on the real driver. It was compiled when the folder was filled."""

import array
import ctypes
import math
import struct
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_size_t, c_void_p
from operator import mul
from random import Random

from trial.probes import Subject, Wrong
from trial.probes.driver import Gpu

# As f32 or bf16 it is a NaN. Some follows each buffer that a launch writes, and must stay.
POISON, GUARD_BYTES = b"\xff", 4096


class Sizes(ctypes.Structure):
    _fields_ = [("rows", ctypes.c_int64)]


class Module:
    """`sizes` is empty for a function with no dynamic size."""

    def __init__(self, subject: Subject) -> None:
        self.gpu = Gpu(subject.manifest["target"])
        self._name = subject.manifest["name"]
        self._library = ctypes.CDLL(str(subject.bundle / "libkernel.so"))
        self._handle = c_void_p()
        self._call("load", byref(self._handle))

    def _call(self, verb: str, *arguments: object) -> None:
        if status := getattr(self._library, f"{self._name}_{verb}")(*arguments):
            explain = getattr(self._library, f"{self._name}_error")
            explain.restype = ctypes.c_char_p
            raise Wrong(f"{self._name}_{verb} gave the status {status}: {explain().decode()}")

    def allocate(self, size: int) -> tuple[c_void_p, int]:
        return self.gpu.upload(POISON * (size + GUARD_BYTES)), size

    def read(self, buffer: tuple[c_void_p, int], what: str) -> bytes:
        address, size = buffer
        data = self.gpu.download(address, size + GUARD_BYTES)
        if data[size:] != POISON * GUARD_BYTES:
            raise Wrong(f"a kernel wrote past the {size} bytes of {what}")
        return data[:size]

    def allocate_workspace(self, *sizes: Sizes) -> tuple[c_void_p, int]:
        size = c_size_t()
        self._call("workspace_size", self._handle, *sizes, byref(size))
        return self.allocate(size.value)

    def launch(
        self, pointers: list[c_void_p], workspace: tuple[c_void_p, int], *sizes: Sizes
    ) -> None:
        rest = (workspace[0], c_size_t(workspace[1]), self.gpu.stream)
        self._call("launch", self._handle, *pointers, *sizes, *rest)

    def unload(self) -> None:
        self._call("unload", self._handle)


class Product:
    """For kernels/rows.mlir: small integers, whose product Python computes exactly."""

    def __init__(self, subject: Subject, most_rows: int) -> None:
        depth, self._columns = subject.manifest["buffers"][1]["shape"]
        random = Random(0)
        a, b = (random.choices(range(-2, 3), k=n * depth) for n in (most_rows, self._columns))
        columns = [b[j :: self._columns] for j in range(self._columns)]
        rows = (a[i * depth : (i + 1) * depth] for i in range(most_rows))
        self._wanted = [sum(map(mul, row, column)) for row in rows for column in columns]
        self.module = Module(subject)
        self.inputs = [self.module.gpu.upload(struct.pack(f"{len(x)}e", *x)) for x in (a, b)]

    def allocate(self, rows: int) -> tuple[c_void_p, int]:
        return self.module.allocate(4 * rows * self._columns)

    def compare(self, result: tuple[c_void_p, int], rows: int) -> None:
        values = array.array("f", self.module.read(result, f"the result of {rows} rows"))
        for index, found in enumerate(values):
            if found != (wanted := self._wanted[index]):
                place = list(divmod(index, self._columns))
                raise Wrong(f"with {rows} rows, at {place}: wanted {wanted}, found {found}")


def variants(subject: Subject) -> None:
    """On both sides of each variant's bound, and from a thread that has no current GPU."""
    counts = [0, 1, 16, 17, 64, 65, 256, 257, 1024, 1025]
    product = Product(subject, max(counts))
    module = product.module
    with ThreadPoolExecutor(1) as thread:
        for rows in counts:
            result, workspace = product.allocate(rows), module.allocate_workspace(Sizes(rows))
            pointers = [*product.inputs, result[0]]
            thread.submit(module.launch, pointers, workspace, Sizes(rows)).result()
            product.compare(result, rows)
            module.read(workspace, f"the workspace for {rows} rows")
    module.unload()


def graph(subject: Subject, rows: int = 300) -> None:
    product = Product(subject, rows)
    module = product.module
    result, workspace = product.allocate(rows), module.allocate_workspace(Sizes(rows))
    with module.gpu.capture() as replay:
        module.launch([*product.inputs, result[0]], workspace, Sizes(rows))
    if module.read(result, "the result").strip(POISON):
        raise Wrong("a launch ran while it was being captured")
    replay()
    product.compare(result, rows)


def back_to_back(subject: Subject, launches: int = 64) -> None:
    """For a static function of bf16. Launches that overlap and share a workspace must give the
    bits that each gives alone, whether they are queued on a stream or replayed from a graph."""
    module, random = Module(subject), Random(0)
    buffers = subject.manifest["buffers"]
    inputs = [math.prod(b["shape"]) for b in buffers if b["role"] == "input"]
    [outputs] = [math.prod(b["shape"]) for b in buffers if b["role"] == "output"]
    # ±1/4, ±1/8 and ±1/16.
    codes = [sign | code for sign in (0, 0x8000) for code in (0x3E80, 0x3E00, 0x3D80)]
    sets = [
        [module.gpu.upload(array.array("H", random.choices(codes, k=n)).tobytes()) for n in inputs]
        for _ in range(2)
    ]
    workspace = module.allocate_workspace()

    def queue(results: list[tuple[c_void_p, int]], first: int = 0) -> None:
        for index, result in enumerate(results, first):
            module.launch([*sets[index % 2], result[0]], workspace)

    def compare(results: list[tuple[c_void_p, int]], how: str) -> None:
        for index, result in enumerate(results):
            if module.read(result, "a result") != alone[index % 2]:
                raise Wrong(f"launch {index} of {launches} {how} gives other bits than alone")

    alone = []
    for index in range(2):
        queue([result := module.allocate(2 * outputs)], index)
        alone.append(module.read(result, "a result"))
    if alone[0] == alone[1]:
        raise Wrong("different inputs give the same result")
    queued, replayed = ([module.allocate(2 * outputs) for _ in range(launches)] for _ in range(2))
    queue(queued)
    compare(queued, "on a stream")
    with module.gpu.capture() as replay:
        queue(replayed)
    replay()
    compare(replayed, "in a graph")
    module.read(workspace, "the workspace")
