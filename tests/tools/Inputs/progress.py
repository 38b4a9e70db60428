"""Long work shows progress on a terminal, wipes it again, and shows none in a pipe."""

import contextlib
import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path

schedule, small, folder = sys.argv[1:]
os.environ |= {"TERM": "xterm", "CUDA_VISIBLE_DEVICES": "-1"}
shutil.rmtree(folder, ignore_errors=True)
os.makedirs(folder)
payload = Path(folder, "payload.mlir")


def run(*words, terminal):
    """Returns the standard error."""
    ours, theirs = pty.openpty() if terminal else os.pipe()
    command = ["heddle", *words, "--target", "sm_90a"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # A terminal ends with an error.
        while piece := os.read(ours, 4096):
            shown += piece
    assert process.wait() == 0, shown
    return shown.decode()


def write_payload(depth):
    a, b, c = f"tensor<128x{depth}xf32>", f"tensor<{depth}x192xf32>", "tensor<128x192xf32>"
    payload.write_text(f"""
        func.func @product(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
          %d = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
          return %d : {c}
        }}""")


depth = 128
for command, activity, other in [
    (["check", "--kernel-only"], "simulating the sm_90a kernel", ""),
    (["run", "--device", "sim"], "running @product", "running in the simulator\n"),
]:
    words = [*command, payload, "--schedule", schedule]
    # What is long depends on the machine.
    write_payload(depth)
    while activity not in (shown := run(*words, terminal=True)):
        depth *= 2
        assert depth <= 16384, shown
        write_payload(depth)
    assert re.search(rf"{activity}: block \d of \d, \d+ s\x1b\[K\r", shown), shown
    assert shown.endswith("\r\x1b[K\r"), shown
    assert run(*words, terminal=False) == other

words = ["tune", small, "--folder", folder + "/tuning", "--candidates", "1"]
assert re.search(r"\d s\] .*: compiled", run(*words, terminal=True))
assert run(*words, terminal=False) == ""
