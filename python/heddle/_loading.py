"""The two ways to a kernel: `load` and `compile`."""

from __future__ import annotations

import functools
import hashlib
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from heddle import _cache, libheddle
from heddle._compiler import File, Request, Source, split_summary
from heddle._errors import CompileError, CompileWarning, Error
from heddle._function import Function
from heddle._kernel import Kernel
from heddle._runner import Runner

# A function is never unloaded, so equal bundles share one.
_functions: dict[bytes, Function] = {}


def _open(folder: Path) -> Function:
    digest = hashlib.sha256()
    try:
        if (folder / "manifest.json").is_file():
            for file in sorted(filter(Path.is_file, folder.iterdir())):
                digest.update(os.fsencode(file.name) + hashlib.sha256(file.read_bytes()).digest())
    except OSError as error:
        raise Error(f"cannot read the bundle {folder}: {error}") from error
    key = digest.digest()
    return _functions.get(key) or _functions.setdefault(key, Function(folder))


def load(bundle: str | os.PathLike[str]) -> Kernel:
    """Loads a folder that `heddle compile` wrote. It runs only on a GPU."""
    return Kernel(
        Runner(_open(Path(bundle)), None), functools.partial(load, os.path.abspath(bundle))
    )


def compile(
    payload: Source,
    *,
    schedule: Source | None = None,
    target: str | None = None,
    knobs: Mapping[str, int | str] | None = None,
    function: str | None = None,
    libraries: Sequence[Source] = (),
) -> Kernel:
    """Compiles a payload, or takes it from the cache on disk. With a target, it needs no GPU.

    Each source is a path, MLIR text, or the bytes of a file. Threads may compile at once.

    Args:
        payload: Linalg on tensors or memrefs.
        schedule: By default the payload's own script. What it leaves gets the target's default.
        target: Such as "sm_90a" or "gfx942". By default, that of the first GPU.
        knobs: Values for the schedule's knobs.
        function: Needed if the payload has several public functions.
        libraries: Sequences that the schedule may include.

    Raises:
        CompileError: With the compiler's message.
    """
    if isinstance(libraries, (str, bytes, os.PathLike)):
        raise TypeError("libraries must be a list of sources, not one source")
    try:
        target = target or libheddle.find_target()
    except Error as error:
        raise CompileError(
            f"there is no GPU to take the target from; name one, as in target='sm_90a'\n{error}"
        ) from None
    options = ["--target", target]
    if function is not None:
        options += ["--function", function]
    for name, value in sorted((knobs or {}).items()):
        options += ["--set", f"{name}={int(value) if isinstance(value, bool) else value}"]
    request = Request(
        File.read(payload, "payload"),
        None if schedule is None else File.read(schedule, "schedule"),
        tuple(File.read(library, "library") for library in libraries),
        tuple(options),
    )
    remake = functools.partial(
        compile,
        request.payload.contents,
        schedule=request.schedule.contents if request.schedule else None,
        target=target,
        knobs=dict(knobs or {}),
        function=function,
        libraries=[library.contents for library in request.libraries],
    )
    with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
        bundle, printed = _cache.fetch(request, Path(folder))
        remarks, summary = split_summary(printed)
        if remarks:
            warnings.warn(remarks, CompileWarning, stacklevel=2)
        return Kernel(Runner(_open(bundle), request), remake, summary)
