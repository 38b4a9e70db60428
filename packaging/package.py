"""Packs what Bazel has built. `./dev package` builds it first."""

from __future__ import annotations

import argparse
import base64
import csv
import hashlib
import os
import platform
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import contents
from contents import PROJECT, ROOT, VERSION, output_of

# The programs need the C and C++ libraries of the machine that built them, or newer ones.
GLIBC = platform.libc_ver()[1]


def _format_fields(fields: list[tuple[str, str]]) -> str:
    return "".join(f"{name}: {value}\n" for name, value in fields)


def build_deb(stage: Path, level: int) -> Path:
    root = stage / "debian/heddle"
    prefix, python = root / "usr", "usr/lib/python3/dist-packages/heddle"
    contents.add_programs(prefix)
    contents.add_manual(prefix)
    contents.add_licences(prefix / "share/doc/heddle", [])
    contents.add_python_package(root / python, prefix)

    (root / "DEBIAN").mkdir()
    (stage / "debian/control").write_text("Source: heddle\n")
    # The programs find libLLVM through a link that belongs to the package of its headers.
    (stage / "debian/shlibs.local").write_text("libLLVM 22.1 libllvm22\n")
    binaries = [*(prefix / "bin").iterdir(), root / python / "libheddle.so"]
    depends = output_of("dpkg-shlibdeps", "-O", "--warnings=0", *binaries, cwd=stage)
    architecture = output_of("dpkg", "--print-architecture").strip()
    maintainer = os.environ.get("DEBFULLNAME", "Heddle")
    if address := os.environ.get("DEBEMAIL"):
        maintainer += f" <{address}>"
    control = [
        ("Package", "heddle"),
        ("Version", VERSION),
        ("Architecture", architecture),
        ("Maintainer", maintainer),
        ("Installed-Size", output_of("du", "-sk", prefix).split()[0]),
        ("Depends", depends.strip().removeprefix("shlibs:Depends=")),
        ("Recommends", "python3-numpy"),
        ("Section", "devel"),
        ("Priority", "optional"),
        ("Description", PROJECT["description"]),
    ]
    (root / "DEBIAN/control").write_text(_format_fields(control))
    (root / "DEBIAN/prerm").write_text(
        f'#!/bin/sh\nfind "$DPKG_ROOT/{python}" -name __pycache__ -prune -exec rm -r {{}} +\n'
    )
    (root / "DEBIAN/prerm").chmod(0o755)

    deb = stage / f"heddle_{VERSION}_{architecture}.deb"
    output_of("dpkg-deb", "--root-owner-group", "-Zgzip", f"-z{level}", "--build", root, deb)
    return deb


def build_tarball(stage: Path, level: int) -> Path:
    prefix = stage / f"heddle-{VERSION}"
    contents.add_programs(prefix)
    contents.add_manual(prefix)
    contents.add_licences(prefix / "share/doc/heddle", contents.carry_libraries(prefix))
    contents.add_python_package(prefix / "lib/python/heddle", prefix)

    def disown(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        return member

    tarball = stage / f"heddle-{VERSION}-linux-{platform.machine()}.tar.gz"
    with tarfile.open(tarball, "w:gz", compresslevel=level) as archive:
        archive.add(prefix, prefix.name, filter=disown)
    return tarball


def _list_requirements() -> list[tuple[str, str]]:
    """The metadata's fields for the dependencies, and for those of each extra."""
    fields = [("Requires-Dist", dependency) for dependency in PROJECT["dependencies"]]
    for extra, dependencies in PROJECT.get("optional-dependencies", {}).items():
        fields.append(("Provides-Extra", extra))
        for dependency in dependencies:
            requirement, _, marker = (part.strip() for part in dependency.partition(";"))
            condition = f"({marker}) and " if marker else ""
            fields.append(("Requires-Dist", f'{requirement} ; {condition}extra == "{extra}"'))
    return fields


def _format_entry_points() -> str:
    groups = {"console_scripts": PROJECT["scripts"], **PROJECT.get("entry-points", {})}
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {entry}\n" for name, entry in entries.items())
        for group, entries in groups.items()
    )


def build_wheel(stage: Path, level: int) -> Path:
    """The Python package is the programs' prefix. The manual goes under the environment's."""
    root, name = stage / "wheel", f"heddle-{VERSION}"
    package, info = root / "heddle", root / f"{name}.dist-info"
    contents.add_programs(package)
    contents.add_manual(root / f"{name}.data/data")
    contents.add_licences(info / "licenses", contents.carry_libraries(package))
    contents.add_python_package(package, package)

    # The extension uses the stable ABI of this version, so it serves the later ones too.
    tag = f"cp310-abi3-manylinux_{GLIBC.replace('.', '_')}_{platform.machine()}"
    metadata = [
        ("Metadata-Version", "2.1"),
        ("Name", PROJECT["name"]),
        ("Version", VERSION),
        ("Summary", PROJECT["description"]),
        ("License", PROJECT["license"]),
        ("Requires-Python", PROJECT["requires-python"]),
        *_list_requirements(),
        ("Description-Content-Type", "text/markdown"),
    ]
    readme = (ROOT / PROJECT["readme"]).read_text()
    (info / "METADATA").write_text(f"{_format_fields(metadata)}\n{readme}")
    header = [("Wheel-Version", "1.0"), ("Generator", "heddle"), ("Root-Is-Purelib", "false")]
    (info / "WHEEL").write_text(_format_fields([*header, ("Tag", tag)]))
    (info / "entry_points.txt").write_text(_format_entry_points())

    # The format asks for the .dist-info last.
    files = sorted(filter(Path.is_file, root.rglob("*")), key=lambda f: (info in f.parents, f))
    with (info / "RECORD").open("w") as record:
        rows = csv.writer(record, lineterminator="\n")
        for file in files:
            digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest())
            checksum = f"sha256={digest.decode().rstrip('=')}"
            rows.writerow([file.relative_to(root), checksum, file.stat().st_size])
        rows.writerow([f"{info.name}/RECORD", "", ""])

    wheel = stage / f"{name}-{tag}.whl"
    with zipfile.ZipFile(
        wheel, "w", zipfile.ZIP_DEFLATED, compresslevel=level, strict_timestamps=False
    ) as archive:
        for file in [*files, info / "RECORD"]:
            archive.write(file, file.relative_to(root))
    return wheel


FORMATS: dict[str, Callable[[Path, int], Path]] = {
    "deb": build_deb,
    "tarball": build_tarball,
    "wheel": build_wheel,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description="Builds Heddle's packages.")
    parser.add_argument(
        "formats", nargs="*", metavar="FORMAT", help=f"{', '.join(FORMATS)} (default: all)"
    )
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="default: dist/")
    parser.add_argument(
        "--compression",
        type=int,
        choices=range(1, 10),
        default=6,
        metavar="1..9",
        help="default: 6",
    )
    options = parser.parse_args()
    for name in options.formats:
        if name not in FORMATS:
            parser.error(f"there is no format '{name}'; use {', '.join(FORMATS)}")

    os.umask(0o022)
    options.output.mkdir(parents=True, exist_ok=True)
    for name in options.formats or FORMATS:
        with tempfile.TemporaryDirectory(prefix="heddle-") as stage:
            package = FORMATS[name](Path(stage), options.compression)
            print(shutil.move(package, options.output / package.name))


if __name__ == "__main__":
    main()
