"""A call in the simulator, which is part of the `heddle` program.

The first call of a kernel has the program save what it compiled, and puts that in the cache. It
serves every size, so later calls, of any process, run it in place of the sources.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

from heddle import _cache
from heddle._compiler import Request
from heddle._errors import Error
from heddle._function import Function
from heddle.libheddle import View


def simulate(request: Request, function: Function, views: list[View]) -> None:
    """`views` has the inputs, and then the results."""
    signature = function.signature
    with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
        inputs = [Path(folder, f"in{i}.npy") for i in range(len(signature.inputs))]
        outputs = [Path(folder, f"out{i}.npy") for i in range(len(signature.outputs))]
        arguments: list[str | Path] = ["--device", "sim"]
        for option, files in (("--input", inputs), ("--output", outputs)):
            for file in files:
                arguments += [option, file]
        function.save_inputs(views, inputs)
        _run(request, arguments, Path(folder, "saved"))
        function.load_outputs(views, outputs)


def _run(request: Request, arguments: list[str | Path], saved: Path) -> None:
    name = f"{request.fingerprint()}.sim"
    contents = _cache.read(name)
    if contents is not None:
        saved.write_bytes(contents)
        request.run_without_sources(["run", saved, *arguments], Error)
        return
    try:
        request.run("run", [*arguments, "--save", saved], Error)
    finally:
        # It appears whole and before the kernels run, so it is good even if they fail.
        if saved.exists():
            _cache.write(name, saved.read_bytes())
