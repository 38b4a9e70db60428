"""What a schedule's author needs to know of each target and each element type."""

from dataclasses import dataclass

FP8 = ("f8E4M3FN", "f8E5M2")
FP8_FNUZ = ("f8E4M3FNUZ", "f8E5M2FNUZ")
BULK = ("vector", "cp_async", "tma")
MFMA = ("mfma", "mfma", "mfma32")
BYTES = {"f32": 4, "f16": 2, "bf16": 2, "i8": 1} | dict.fromkeys(FP8 + FP8_FNUZ, 1)


@dataclass(frozen=True)
class Target:
    name: str
    # One that stands twice is drawn twice as often.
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

    def list_instructions(self, element: str) -> list[str]:
        lacking = ["mfma32"] * element.startswith("f8")
        lacking += ["tcgen05"] * (self.name == "sm_103a" and element == "i8")
        return [each for each in self.instructions if each not in lacking]


TARGETS = {
    target.name: target
    for target in [
        Target("sm_80", ("mma_sync",), ("f32",), ("vector", "cp_async"), 163),
        Target("sm_86", ("mma_sync",), ("f32",), ("vector", "cp_async"), 99),
        Target("sm_89", ("mma_sync",), ("f32", *FP8), ("vector", "cp_async"), 99),
        Target("sm_90a", ("wgmma", "mma_sync"), ("f32", *FP8), BULK, 227),
        Target("sm_100a", ("tcgen05", "tcgen05", "mma_sync"), ("f32", *FP8), BULK, 227),
        Target("sm_103a", ("tcgen05", "tcgen05", "mma_sync"), ("f32", *FP8), BULK, 227),
        Target("sm_120a", ("mma_sync",), ("f32", *FP8), BULK, 99),
        Target("sm_120", ("mma_sync",), ("f32", *FP8), ("vector", "cp_async"), 99),
        Target("gfx90a", MFMA, ("f32",), ("vector",), 64),
        Target("gfx942", MFMA, ("f32", *FP8_FNUZ), ("vector",), 64),
        Target("gfx950", MFMA, ("f32", *FP8), ("vector", "direct"), 160),
        Target("gfx1100", ("wmma",), (), ("vector",), 64),
        Target("gfx1201", ("wmma",), FP8, ("vector",), 64),
    ]
}
