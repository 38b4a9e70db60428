"""Interrupts `heddle compile` while it writes a bundle over another. One of the two is left."""

import signal
import subprocess
from pathlib import Path

COUNT = 16 << 20
TENSOR = f"tensor<{COUNT}xi8>"
COMMAND = ["heddle", "compile", "weights.mlir", "--target=sm_80", "--quiet", "-o", "weights"]
folder = Path("weights")


def write_payload(byte):
    Path("weights.mlir").write_text(f"""func.func @f(%x: {TENSOR}) -> {TENSOR} {{
      %w = arith.constant dense<"0x00{byte * (COUNT - 1)}"> : {TENSOR}
      %r = linalg.add ins(%x, %w : {TENSOR}, {TENSOR}) outs(%x : {TENSOR}) -> {TENSOR}
      return %r : {TENSOR}
    }}""")


def compile_whole(byte):
    write_payload(byte)
    subprocess.run(COMMAND, check=True)
    return read_folder()


def read_folder():
    return {file.name: hash(file.read_bytes()) for file in folder.iterdir()}


bundles = [compile_whole("01"), compile_whole("02")]
write_payload("01")
for number in (signal.SIGINT, signal.SIGTERM):
    # A test's runner may have turned interrupts off.
    process = subprocess.Popen(COMMAND, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
    while not any(folder.glob(".heddle-*")):
        assert process.poll() is None, "no draft was seen"
    process.send_signal(number)
    assert process.wait() == -number
    assert read_folder() in bundles
