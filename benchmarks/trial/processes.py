"""Child processes that may hang or crash, and that never outlive the wait for them."""

import asyncio
import contextlib
import ctypes
import json
import os
import shlex
import signal
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from trial.plan import Case, Json

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl
# How long a killed process may take to give up its GPU.
_DYING_SECONDS = 3


@dataclass(frozen=True)
class Child:
    process: asyncio.subprocess.Process
    errors: IO[bytes]

    def read_errors(self) -> str:
        """The start and the end of its standard error so far."""
        size = os.fstat(self.errors.fileno()).st_size
        text = os.pread(self.errors.fileno(), size, 0).decode(errors="replace").strip()
        return text if len(text) <= 4000 else f"{text[:2000]}\n[...]\n{text[-2000:]}"

    async def read_answer(self) -> Json | None:
        """The next result in the form of `heddle-run --json`, or None once the child has ended."""
        assert self.process.stdout
        async for line in self.process.stdout:
            if line.lstrip(b",").startswith(b'{"label"') and line.endswith(b"}\n"):
                return dict(json.loads(line.lstrip(b",")))
        await self.process.wait()
        return None

    def describe_end(self) -> str:
        status = self.process.returncode or 0
        end = f"the signal '{signal.strsignal(-status)}'" if status < 0 else f"the status {status}"
        return f"its process ended with {end}\n{self.read_errors()}".strip()


@dataclass(frozen=True)
class Launcher:
    # Children run there, and import from there.
    folder: Path
    # Gets each command, its time, and its standard error.
    log: IO[str]

    @contextlib.asynccontextmanager
    async def start(self, command: list[str]) -> AsyncIterator[Child]:
        began = time.monotonic()
        with tempfile.TemporaryFile() as errors:
            process = await asyncio.create_subprocess_exec(
                *command,
                cwd=self.folder,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=errors,
                limit=1 << 24,
                start_new_session=True,
                preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
            )
            child = Child(process, errors)
            try:
                yield child
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                heading = f"$ {shlex.join(command)}  # {time.monotonic() - began:.1f} s"
                print(f"{heading}\n{child.read_errors()}".strip(), file=self.log, flush=True)
                with contextlib.suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(process.wait(), _DYING_SECONDS)

    async def run(self, command: list[str], limit: float) -> tuple[int | None, str]:
        """Its status, which is None if it ran out of time, and all that it printed."""
        async with self.start(command) as child:
            try:
                printed, _ = await asyncio.wait_for(child.process.communicate(), limit)
            except asyncio.TimeoutError:
                return None, child.read_errors()
            text = printed.decode(errors="replace") + child.read_errors()
            return child.process.returncode, text.strip()

    async def ask(
        self,
        cases: list[Case],
        make_command: Callable[[list[Case]], list[str]],
        limit: float,
        record: Callable[[Case, Json], None],
    ) -> None:
        """Has one process answer for each case in turn, within `limit` seconds each.

        A process that ends or stalls is replaced. One that has answered may end so as to be rid of
        a broken GPU context, so a case is blamed for an end only if it was the process's first.
        """
        waiting = list(cases)
        while waiting:
            count = len(waiting)
            async with self.start(make_command(waiting)) as child:
                while waiting:
                    began, is_lost = time.monotonic(), True
                    try:
                        if answer := await asyncio.wait_for(child.read_answer(), limit):
                            is_lost = False
                        elif len(waiting) < count:
                            break
                        else:
                            answer = {"error": child.describe_end()}
                    except asyncio.TimeoutError:
                        stall = f"it had not finished after {limit:g} s\n{child.read_errors()}"
                        answer = {"error": stall.strip()}
                    record(waiting.pop(0), answer | {"seconds": round(time.monotonic() - began, 2)})
                    if is_lost:
                        break
