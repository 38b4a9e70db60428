"""The PEP 517 backend behind `pip install`: it has `./dev` build the wheel."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class UnsupportedOperation(Exception):
    """PEP 517's way to say that there is no sdist."""


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    was_built = (ROOT / "bazel-bin").is_symlink()
    with tempfile.TemporaryDirectory() as folder:
        try:
            # pip unpacks the wheel at once, so it is barely compressed.
            command = ["package", "wheel", "--compression", "1", "--output", folder]
            subprocess.run([ROOT / "dev", *command], check=True)
        finally:
            # pip's clone is about to go, and would leave Bazel's server and outputs behind.
            if not was_built and (ROOT / "bazel-bin").is_symlink():
                subprocess.run([ROOT / "dev", "bazel", "clean", "--expunge"])
        (wheel,) = Path(folder).iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("Heddle has no sdist: install from a checkout, or build a wheel")
