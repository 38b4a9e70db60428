"""Running the `heddle` program, which compiles and simulates."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Union

from heddle import _programs
from heddle._errors import CompileError, Error

Source = Union[str, bytes, "os.PathLike[str]"]

_HEDDLE = _programs.FOLDER / "heddle"
_identifying = threading.Lock()


@dataclass(frozen=True)
class File:
    """A source as it was when it was read, so that a later edit changes no kernel."""

    name: str
    contents: bytes

    @staticmethod
    def read(source: Source, role: str) -> File:
        if isinstance(source, str) and ("{" in source or "\n" in source):
            source = source if os.path.isfile(source) else source.encode()
        if isinstance(source, bytes):
            return File(f"<{role}>", source)
        if not isinstance(source, (str, os.PathLike)):
            raise TypeError(
                f"the {role} must be a path, MLIR text or bytes, but is {type(source).__name__}"
            )
        try:
            return File(os.fspath(source), Path(source).read_bytes())
        except OSError as error:
            raise CompileError(f"cannot read the {role} {source}: {error.strerror}") from error


@dataclass(frozen=True)
class Request:
    """All that the compiler is given. It reads no other file."""

    payload: File
    schedule: File | None
    libraries: tuple[File, ...]
    options: tuple[str, ...]

    def _files(self) -> list[tuple[list[str], File]]:
        """Each file, after the option that names it."""
        schedule = [(["--schedule"], self.schedule)] if self.schedule else []
        return [([], self.payload), *schedule, *((["--library"], each) for each in self.libraries)]

    def run(self, command: str, arguments: Sequence[str | Path], failure: type[Error]) -> str:
        """Gives what the program printed on its standard error, or raises that as `failure`."""
        with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
            line: list[str | Path] = [command, *self.options, *arguments]
            for position, (option, file) in enumerate(self._files()):
                copy = Path(folder, f"heddle-source-{position}.mlir")
                copy.write_bytes(file.contents)
                line += [*option, copy]
            return self.run_without_sources(line, failure)

    def run_without_sources(self, line: Sequence[str | Path], failure: type[Error]) -> str:
        """The same, for a whole command line. Its messages may still point into the sources."""
        done = subprocess.run([_HEDDLE, *line], stdin=subprocess.DEVNULL, capture_output=True)
        message = done.stderr.decode(errors="replace")
        message = re.sub(r"^See 'heddle .*$", "", message, flags=re.MULTILINE).strip()
        # A saved simulation names the copies that another process made, perhaps in another folder.
        copy = rf"({re.escape(tempfile.gettempdir())}|/\S*)/heddle-\w+/heddle-source-(\d+)\.mlir"
        names = {str(position): file.name for position, (_, file) in enumerate(self._files())}
        message = re.sub(copy, lambda path: names.get(path[2], path[0]), message)
        if done.returncode:
            raise failure(message or f"heddle {line[0]} ended with the status {done.returncode}")
        return message

    def fingerprint(self) -> str:
        """A hash of everything that decides the bundle and what the compiler prints."""
        files = [
            (option, file.name, hashlib.sha256(file.contents).hexdigest())
            for option, file in self._files()
        ]
        return hashlib.sha256(ascii((files, self.options, _identify_tools())).encode()).hexdigest()


def split_summary(printed: str) -> tuple[str, str]:
    """The warnings of `heddle compile`, and the list of kernels that follows them."""
    heading = re.search(r"^.+ for \w+(, variant 1 of \d+)?: \d+ kernels?$", printed, re.MULTILINE)
    start = heading.start() if heading else len(printed)
    return printed[:start].strip(), printed[start:]


def _stamp(path: str | Path | None) -> tuple[str, int, int] | None:
    if not path or not os.path.exists(path):
        return None
    status = os.stat(path)
    return os.path.realpath(path), status.st_size, status.st_mtime_ns


@functools.cache
def _inspect_program(stamp: object) -> tuple[str, list[str]]:
    """Its hash, and the paths of its LLVM. This is slow, so it is done once for each stamp."""
    # With this variable the dynamic linker lists a program's libraries, and does not run it.
    tracing = {**os.environ, "LD_TRACE_LOADED_OBJECTS": "1"}
    listing = subprocess.run([_HEDDLE], env=tracing, capture_output=True).stdout
    libraries = re.findall(r"lib(?:LLVM|MLIR)\S* => (.+) \(0x", os.fsdecode(listing))
    return hashlib.sha256(_HEDDLE.read_bytes()).hexdigest(), libraries


def _identify_tools() -> object:
    """The program, with its built-in schedules; the LLVM that it loads; any ptxas it might run."""
    with _identifying:
        program, libraries = _inspect_program((_stamp(_HEDDLE), os.environ.get("LD_LIBRARY_PATH")))
    toolkit = os.environ.get("CUDA_HOME")
    assemblers = [
        f"{toolkit or '/usr/local/cuda'}/bin/ptxas",
        None if toolkit else shutil.which("ptxas"),
    ]
    return program, [_stamp(path) for path in (*libraries, *assemblers)]
