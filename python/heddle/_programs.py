"""The programs that come with the package."""

import os
import signal
import sys
from pathlib import Path

FOLDER = Path(__file__).parent / "bin"


def main() -> None:
    """The entry point of each of a wheel's commands: becomes the program of the same name."""
    name = Path(sys.argv[0]).name
    # Python ignores these, and a program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(FOLDER / name, [name, *sys.argv[1:]])
