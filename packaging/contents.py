"""What every package holds, and where under its prefix.

bin/                 the programs
lib/heddle/          LLVM and what it needs, unless the package depends on Debian's
share/heddle/        the manual, the examples and the schedules, as they lie in the repository
share/doc/heddle/    the licences
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parent.parent
BUILT = ROOT / "bazel-bin"
VERSION = (ROOT / "VERSION").read_text().strip()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PROGRAMS: list[str] = list(PROJECT["scripts"])

# What the manylinux policy lets a wheel expect of any machine. A carried libstdc++ would also
# shadow the newer one that a GPU's runtime may need.
_SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so\.")

# A file of each project that is linked statically.
_LINKED_IN = ["*/liblldELF.a", "*/libboost_context.a", "*/nlohmann/json.hpp", "*/dlpack/dlpack.h"]


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"error: {command[0]} ended with the status {done.returncode}")
    return done.stdout


def _copy(source: Path, target: Path, mode: int = 0o644) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(mode)
    return target


def add_programs(prefix: Path) -> None:
    for name in PROGRAMS:
        _copy(BUILT / "tools" / name, prefix / "bin" / name, 0o755)


def carry_libraries(prefix: Path) -> list[Path]:
    """Makes the prefix's programs load their libraries from it. Gives the libraries' origins."""
    programs = sorted((prefix / "bin").iterdir())
    needed = dict(re.findall(r"(\S+) => (.+) \(0x", output_of("ldd", *programs)))
    carried = {name: Path(path) for name, path in needed.items() if not _SYSTEM_LIBRARY.match(name)}
    for name, path in carried.items():
        output_of("patchelf", "--set-rpath", "$ORIGIN", _copy(path, prefix / "lib/heddle" / name))
    for program in programs:
        output_of("patchelf", "--set-rpath", "$ORIGIN/../lib/heddle", program)
    return list(carried.values())


def add_manual(prefix: Path) -> None:
    sources = shutil.ignore_patterns("__pycache__", "*.cpp", "*.sed", "bazel-*")
    for name in ("docs", "examples", "schedules"):
        shutil.copytree(ROOT / name, prefix / "share/heddle" / name, ignore=sources)
        for part_of_build in ("BUILD.bazel", "BuiltIn.h"):
            (prefix / "share/heddle" / name / part_of_build).unlink(missing_ok=True)
    for name in ("README.md", "LICENSE"):
        _copy(ROOT / name, prefix / "share/heddle" / name)


def add_licences(folder: Path, carried: list[Path]) -> None:
    """Heddle's, and Debian's record of each package that the programs have code from."""
    _copy(ROOT / "LICENSE", folder / "copyright")
    origins = []
    for pattern in _LINKED_IN + [f"*/{library.resolve().name}" for library in carried]:
        package = _find_package(pattern)
        record = Path("/usr/share/doc", package or "", "copyright")
        if not package or not record.exists():
            print(
                f"warning: found no licence for {pattern}; add it before you pass this package on",
                file=sys.stderr,
            )
            continue
        _copy(record, folder / "third-party" / package)
        for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", record.read_text()):
            if (text := Path("/usr/share/common-licenses", name)).exists():
                _copy(text, folder / "third-party/common-licenses" / name)
        source = output_of("dpkg-query", "-Wf", "${source:Package} ${source:Version}\n", package)
        origins.append(f"{pattern[2:]}: {package}, built from {source.splitlines()[0]}\n")
    (folder / "third-party.txt").write_text("".join(origins))


def _find_package(pattern: str) -> str | None:
    if not shutil.which("dpkg-query"):
        return None
    found = subprocess.run(["dpkg-query", "--search", pattern], capture_output=True, text=True)
    owners = [line.partition(":")[0] for line in found.stdout.splitlines()]
    # Where several versions of LLVM are installed, Heddle's is the newest.
    return max(owners, default=None)


def add_python_package(folder: Path, prefix: Path) -> None:
    """Puts it in `folder`, to use the compiler under `prefix`, which may be the same."""
    sources = ROOT / "python/heddle"
    for pattern in ("**/*.py", "**/*.pyi", "py.typed"):
        for source in sources.glob(pattern):
            _copy(source, folder / source.relative_to(sources))
    for backend in (BUILT / "python/heddle/_backends").iterdir():
        _copy(backend, folder / "_backends" / backend.name)
    _copy(ROOT / "VERSION", folder / "VERSION")
    _copy(BUILT / "python/heddle/libheddle.so", folder / "libheddle.so")
    if folder != prefix:
        (folder / "bin").mkdir()
        (folder / "bin/heddle").symlink_to(os.path.relpath(prefix / "bin/heddle", folder / "bin"))
