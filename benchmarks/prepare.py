#!/usr/bin/env python3
"""Fills a folder with the trial, which then runs on a GPU machine with no compiler."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from trial.catalog import ROOT, TABLES, Kernel, list_kernels
from trial.plan import STAGES, Json, choose, list_cases, write_versioned

CUDA = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
ROCM = Path(os.environ.get("ROCM_PATH") or "/usr")


def digest(*parts: object) -> str:
    """A path stands for its contents."""
    total = hashlib.sha256()
    for part in parts:
        data = part.read_bytes() if isinstance(part, Path) else repr(part).encode()
        total.update(hashlib.sha256(data).digest())
    return total.hexdigest()[:16]


@dataclass(frozen=True)
class Filler:
    folder: Path
    target: str
    heddle: Path
    # Of the compiler and of this file.
    tools: str

    def read_entry(self, name: str) -> Json | None:
        """What became of the kernel, if it was last compiled for this target."""
        try:
            entry: Json = json.loads((self.folder / "rows" / name / "row.json").read_text())
        except (OSError, ValueError):
            return None
        return entry if entry.get("target") == self.target else None

    def add(self, kernel: Kernel) -> bool:
        """False if the folder had it already."""
        needs_c = any(case.judge.startswith("c.") for case in kernel.cases)
        sources = digest(self.tools, replace(kernel, cases=[]), needs_c)
        if (entry := self.read_entry(kernel.name)) and entry["sources"] == sources:
            return False
        row = self.folder / "rows" / kernel.name
        shutil.rmtree(row, ignore_errors=True)
        row.mkdir()
        (row / "payload.mlir").write_text(kernel.payload)
        options = ["--target", self.target, *kernel.options]
        if kernel.schedule:
            (row / "schedule.mlir").write_text(kernel.schedule)
            options += ["--schedule", "schedule.mlir"]

        entry = {"target": self.target, "options": options, "sources": sources, "error": None}
        with tempfile.TemporaryDirectory() as scratch:
            bundle = Path(scratch)
            try:
                checks = ["--with-checks"] if kernel.has_checks else []
                call(row, self.heddle, "compile", "payload.mlir", *options, *checks, "-o", bundle)
                finish_bundle(bundle, kernel.problem, needs_c)
                shutil.make_archive(str(row / "bundle"), "zip", bundle)
            except subprocess.CalledProcessError as failure:
                entry["error"] = failure.stderr.strip() or str(failure)
                # A drawn schedule may ask for more than the target has.
                is_drawn = kernel.cases[0].stage == "draws" and failure.returncode == 1
                entry["is_dropped"] = is_drawn and "schedule.mlir:" in failure.stderr
            entry["contents"] = digest(*sorted(bundle.iterdir()), entry["error"])
        (row / "row.json").write_text(json.dumps(entry, indent=2) + "\n")
        return True


def call(folder: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)


def finish_bundle(bundle: Path, problem: Json | None, needs_c: bool) -> None:
    """The C source is most of a bundle's size. It goes only where needed, as a library."""
    if problem:
        manifest = bundle / "manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"problem": problem}))
    [source] = bundle.glob("*.c")
    if needs_c:
        # The probe loads the driver first, so the library need not name a version of it.
        headers = [f"-I{CUDA}/include", f"-I{ROCM}/include"]
        call(bundle, "cc", "-std=c11", "-shared", "-fPIC", *headers, source, "-o", "libkernel.so")
    source.unlink()
    source.with_suffix(".h").unlink()


def copy_programs(arguments: argparse.Namespace) -> str:
    """Returns their fingerprint."""
    backends = arguments.libheddle.parent / "_backends"
    sources = {
        "run": TABLES / "run.py",
        "run.py": TABLES / "run.py",
        "floors.tsv": TABLES / "floors.tsv",
        "heddle-run": arguments.heddle_run,
        "heddle/libheddle.so": arguments.libheddle,
        **{f"heddle/_backends/{path.name}": path for path in backends.iterdir()},
        "heddle/VERSION": ROOT / "VERSION",
        **{f"heddle/{path.name}": path for path in (ROOT / "python/heddle").glob("*.py")},
        **{str(path.relative_to(TABLES)): path for path in (TABLES / "trial").rglob("*.py")},
    }
    for name, source in sources.items():
        (arguments.folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, arguments.folder / name)
    for program in ("run", "run.py", "heddle-run"):
        (arguments.folder / program).chmod(0o755)
    return digest(*sorted(sources.values()))


def write_plan(filler: Filler, kernels: list[Kernel], programs: str) -> list[str]:
    """Lists each case whose kernel the folder has. Returns the errors of compiling."""
    cases, errors = [], []
    for kernel in kernels:
        if (entry := filler.read_entry(kernel.name)) and not entry.get("is_dropped"):
            known = {"fingerprint": digest(entry["contents"], programs), "error": entry["error"]}
            cases += [replace(case, **known) for case in kernel.cases]
            errors += [f"{kernel.name}: {entry['error']}"] if entry["error"] else []
    cases.sort(key=lambda case: STAGES.index(case.stage))
    version = subprocess.check_output([filler.heddle, "--version"], text=True).strip()
    plan = {"target": filler.target, "compiler": version, "cases": [asdict(c) for c in cases]}
    write_versioned(filler.folder / "plan.json", plan)
    return errors


def parse_arguments() -> argparse.Namespace:
    built = ROOT / "bazel-bin"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="rows that it already has stay, unless chosen")
    parser.add_argument("rows", nargs="*", help="stages, groups, names or patterns (default: all)")
    parser.add_argument("--target", default="sm_90a", help="default: %(default)s")
    parser.add_argument("--list", action="store_true", help="name the cases, and fill nothing")
    parser.add_argument("--draws", type=int, default=60, metavar="N", help="default: %(default)s")
    parser.add_argument("--defaults", action="store_true", help="use no tuned schedule")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N")
    for option, default in {
        "--schedules": TABLES / "schedules",
        "--tables": TABLES,
        "--heddle": built / "tools/heddle",
        "--heddle-run": built / "tools/heddle-run",
        "--libheddle": built / "python/heddle/libheddle.so",
    }.items():
        usual = f"default: {default.relative_to(ROOT)}"
        parser.add_argument(option, type=Path, default=default, metavar="PATH", help=usual)
    arguments = parser.parse_intermixed_args()

    for tool in (arguments.heddle, arguments.heddle_run, arguments.libheddle):
        if not tool.exists():
            parser.error(f"there is no {tool}; ./dev build makes it")
    if not (arguments.tables / "mechanisms.txt").exists():
        parser.error(f"--tables needs a folder with a mechanisms.txt, not {arguments.tables}")
    table = subprocess.check_output([arguments.heddle.absolute(), "targets"], text=True)
    targets = [line.split()[0] for line in table.splitlines()[1:]]
    if arguments.target not in targets:
        parser.error(f"--target takes one of {', '.join(targets)}, not '{arguments.target}'")
    folder = arguments.folder
    if not arguments.list and any(folder.glob("*")) and not (folder / "rows").is_dir():
        parser.error(f"{folder} holds other files; name a new folder, or one that this has filled")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    tuned = None if arguments.defaults else arguments.schedules
    kernels = list_kernels(arguments.target, arguments.tables, arguments.draws, tuned)
    chosen = choose([case for kernel in kernels for case in kernel.cases], arguments.rows)
    if arguments.list:
        print(list_cases(chosen), end="")
        return 0

    folder, heddle = arguments.folder.absolute(), arguments.heddle.absolute()
    (folder / "rows").mkdir(parents=True, exist_ok=True)
    tools = digest(heddle, Path(__file__), *CUDA.glob("bin/ptxas"))
    filler = Filler(folder, arguments.target, heddle, tools)
    # Every run starts with the first kernel.
    names = {kernels[0].name, *(case.kernel for case in chosen)}
    wanted = [kernel for kernel in kernels if kernel.name in names]
    compiled = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for done, is_new in enumerate(pool.map(filler.add, wanted), 1):
            compiled += is_new
            if sys.stderr.isatty():
                print(f"{done} of {len(wanted)} kernels", end="\r", file=sys.stderr)

    errors = write_plan(filler, kernels, copy_programs(arguments))
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(*errors, sep="\n", end="\n" if errors else "")
    print(
        f"{compiled} kernels compiled, {len(wanted) - compiled} up to date, {len(errors)} with"
        f" errors; {size / 1e6:.1f} MB. On the GPU machine: {arguments.folder}/run -o RESULTS"
    )
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
