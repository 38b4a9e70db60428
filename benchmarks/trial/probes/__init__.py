"""Judges for what `heddle-run verify` cannot see. mechanisms.txt names one as MODULE.FUNCTION.

Each takes a `Subject`, and may return a finding for the summary. It fails by raising. Where it
needs a library that is not installed, the import's error has the case passed over.
"""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from trial.plan import Json


class Wrong(Exception):
    """The message says what was wanted and what was found."""


class Absent(Exception):
    """The machine lacks something, and Heddle is not to blame."""


@dataclass(frozen=True)
class Subject:
    bundle: Path
    # Its folder in rows/.
    row: Path

    @property
    def manifest(self) -> Json:
        return dict(json.loads((self.bundle / "manifest.json").read_text()))


def call_heddle_run(*words: str | Path) -> None:
    done = subprocess.run(["./heddle-run", *words], capture_output=True, text=True)
    if done.returncode != 0:
        raise Wrong(done.stderr.strip() or f"heddle-run ended with the status {done.returncode}")
