"""Compiled bundles, and the simulator's compiled kernels, on disk.

An entry is one file, named after its request's fingerprint: a seal, and then its contents. Those
of a bundle are a zip archive, which also has what the compiler printed. An entry appears by a
rename, so processes and threads need no lock. The seal hashes the name too, so an entry that is
damaged or misplaced is a miss, and is written again.
"""

from __future__ import annotations

import hashlib
import io
import logging
import os
import tempfile
import zipfile
from pathlib import Path

from heddle._compiler import Request
from heddle._errors import CompileError

_FORMAT = "v2"
_SEAL_BYTES = hashlib.sha256().digest_size
_PRINTED = "printed.txt"


def _folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("HEDDLE_CACHE") or Path(base, "heddle"), "kernels", _FORMAT)


def _seal(name: str, contents: bytes) -> bytes:
    digest = hashlib.sha256(name.encode())
    digest.update(contents)
    return digest.digest()


def read(name: str) -> bytes | None:
    try:
        with (_folder() / name).open("rb") as entry:
            seal, contents = entry.read(_SEAL_BYTES), entry.read()
    except OSError:
        return None
    return contents if seal == _seal(name, contents) else None


def write(name: str, contents: bytes) -> None:
    folder = _folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as drafts:
            draft = Path(drafts, name)
            draft.write_bytes(_seal(name, contents) + contents)
            draft.replace(folder / name)
    except OSError as error:
        logging.getLogger("heddle").warning(
            "cannot cache the kernel (%s); set HEDDLE_CACHE to a folder that can be written", error
        )


def _compile(request: Request) -> bytes:
    contents = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
        bundle = Path(folder, "bundle")
        printed = request.run("compile", ["--output", bundle], CompileError)
        with zipfile.ZipFile(contents, "w") as archive:
            archive.writestr(_PRINTED, printed)
            for file in bundle.iterdir():
                archive.writestr(f"bundle/{file.name}", file.read_bytes())
    return contents.getvalue()


def fetch(request: Request, folder: Path) -> tuple[Path, str]:
    """Puts the request's bundle in an empty folder. Gives its path, and what was printed."""
    name = request.fingerprint()
    contents = read(name)
    if contents is None:
        contents = _compile(request)
        write(name, contents)
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        archive.extractall(folder)
        return folder / "bundle", archive.read(_PRINTED).decode()
