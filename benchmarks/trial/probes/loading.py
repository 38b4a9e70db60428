"""A driver that cannot use a bundle's cubin compiles its PTX."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from trial.probes import Absent, Subject, call_heddle_run

# Of `e_machine`, in an ELF header.
MACHINE_OFFSET = 18


def _verify_after(subject: Subject, spoil: Callable[[Path], None]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(shutil.copytree(subject.bundle, Path(scratch, "bundle")))
        if not (cubin := next(bundle.glob("*.cubin"), None)):
            raise Absent("the folder was filled without ptxas, so no bundle has a cubin")
        spoil(cubin)
        call_heddle_run("verify", bundle)


def ptx_only(subject: Subject) -> None:
    _verify_after(subject, Path.unlink)


def refused_cubin(subject: Subject) -> None:
    def claim_no_machine(cubin: Path) -> None:
        with cubin.open("r+b") as file:
            file.seek(MACHINE_OFFSET)
            file.write(bytes(2))

    _verify_after(subject, claim_no_machine)
