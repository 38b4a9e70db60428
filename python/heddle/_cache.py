"""Compiled bundles on disk.

An entry is one file, named by its request's fingerprint: a seal, then a zip archive of the bundle
and what the compiler printed. It appears by a rename, so processes and threads need no lock. The
seal hashes the name too, so an entry that is damaged or misplaced is a miss, and is written again.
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


def _seal(entry: Path, archive: bytes) -> bytes:
    return hashlib.sha256(entry.name.encode() + archive).digest()


def _read(entry: Path) -> bytes | None:
    try:
        contents = entry.read_bytes()
    except OSError:
        return None
    seal, archive = contents[:_SEAL_BYTES], contents[_SEAL_BYTES:]
    return archive if seal == _seal(entry, archive) else None


def _write(entry: Path, archive: bytes) -> None:
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=entry.parent) as folder:
            draft = Path(folder, entry.name)
            draft.write_bytes(_seal(entry, archive) + archive)
            draft.replace(entry)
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
    entry = _folder() / request.fingerprint()
    contents = _read(entry)
    if contents is None:
        contents = _compile(request)
        _write(entry, contents)
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        archive.extractall(folder)
        return folder / "bundle", archive.read(_PRINTED).decode()
