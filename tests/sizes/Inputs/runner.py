"""Runs a function in the simulator, on NumPy's arrays."""

import subprocess
import tempfile
from pathlib import Path

import numpy


def run(file, function, inputs, outputs=1, target="sm_90a"):
    """The outputs, or else the error's text."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["heddle", "run", file, f"--function={function}", f"--target={target}"]
        for position, array in enumerate(inputs):
            numpy.save(f"{folder}/in{position}.npy", array)
            command.append(f"--input={folder}/in{position}.npy")
        paths = [Path(folder, f"out{position}.npy") for position in range(outputs)]
        command += ["--device=sim", *(f"--output={path}" for path in paths)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return done.stderr if done.returncode else [numpy.load(path) for path in paths]


def check(file, function, shapes):
    """Has `heddle check` compare the kernel with the reference, at every element."""
    command = ["heddle", "check", file, f"--function={function}", "--target=sm_90a"]
    command += [f"--shape={shape}" for shape in shapes]
    done = subprocess.run(command, capture_output=True, text=True)
    text = done.stdout + done.stderr
    assert done.returncode == 0 and "be checked" not in text, text
