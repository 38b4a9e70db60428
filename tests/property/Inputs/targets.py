"""What a schedule's author needs to know of each target and each element type."""

from dataclasses import dataclass

FP8 = ("f8E4M3FN", "f8E5M2")
FP8_FNUZ = ("f8E4M3FNUZ", "f8E5M2FNUZ")
BYTES = {"f32": 4, "f16": 2, "bf16": 2, "i8": 1} | dict.fromkeys(FP8 + FP8_FNUZ, 1)


@dataclass(frozen=True)
class Target:
    name: str
    instructions: tuple[str, ...]
    # The element types that those instructions multiply, beside f16, bf16 and i8.
    more_types: tuple[str, ...]
    engines: tuple[str, ...]
    shared_kib: int

    @property
    def is_nvidia(self) -> bool:
        return self.name.startswith("sm_")

    @property
    def fp8(self) -> tuple[str, ...]:
        return FP8_FNUZ if self.name == "gfx942" else FP8

    def has_instruction_for(self, element: str) -> bool:
        return element in ("f16", "bf16", "i8", *self.more_types)


TARGETS = {
    target.name: target
    for target in [
        Target("sm_80", ("mma_sync",), ("f32",), ("vector", "cp_async"), 163),
        Target("sm_86", ("mma_sync",), ("f32",), ("vector", "cp_async"), 99),
        Target("sm_89", ("mma_sync",), ("f32", *FP8), ("vector", "cp_async"), 99),
        Target("sm_90a", ("wgmma", "mma_sync"), ("f32", *FP8), ("vector", "cp_async", "tma"), 227),
        Target("sm_120", ("mma_sync",), ("f32", *FP8), ("vector", "cp_async"), 99),
        Target("gfx90a", ("mfma",), ("f32",), ("vector",), 64),
        Target("gfx942", ("mfma",), ("f32", *FP8_FNUZ), ("vector",), 64),
        Target("gfx950", ("mfma",), ("f32", *FP8), ("vector",), 160),
        Target("gfx1100", ("wmma",), (), ("vector",), 64),
        Target("gfx1201", ("wmma",), FP8, ("vector",), 64),
    ]
}
