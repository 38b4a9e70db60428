"""As much of the CUDA driver or of HIP as a C program needs around a launch."""

import contextlib
import ctypes
import os
from collections.abc import Callable, Iterator
from ctypes import byref, c_size_t, c_void_p

from trial.probes import Wrong

# CUDA's function, and HIP's. They take the same arguments, but for the direction of a copy.
FUNCTIONS = {
    "allocate": ("cuMemAlloc_v2", "hipMalloc"),
    "upload": ("cuMemcpyHtoDAsync_v2", "hipMemcpyAsync"),
    "download": ("cuMemcpyDtoHAsync_v2", "hipMemcpyAsync"),
    "create_stream": ("cuStreamCreate", "hipStreamCreateWithFlags"),
    "wait": ("cuStreamSynchronize", "hipStreamSynchronize"),
    "begin_capture": ("cuStreamBeginCapture_v2", "hipStreamBeginCapture"),
    "end_capture": ("cuStreamEndCapture", "hipStreamEndCapture"),
    "instantiate": ("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags"),
    "replay": ("cuGraphLaunch", "hipGraphLaunch"),
}
NON_BLOCKING, CAPTURE_GLOBALLY = 1, 0
HIP_DIRECTIONS = {"upload": 1, "download": 2}


def _load_hip() -> ctypes.CDLL:
    names = [f"libamdhip64.so.{version}" for version in (7, 6, 5)]
    root = os.environ.get("ROCM_PATH") or "/opt/rocm"
    for path in [f"{root}/lib/{name}" for name in names] + names:
        with contextlib.suppress(OSError):
            return ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    raise Wrong(f"cannot load {' or '.join(names)}")


class Gpu:
    """The first one, with a stream of its own. Its memory is freed when the process ends."""

    def __init__(self, target: str) -> None:
        self._is_hip = target.startswith("gfx")
        if self._is_hip:
            self._library = _load_hip()
        else:
            self._library = ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
            context = c_void_p()
            self._call("cuInit", 0)
            self._call("cuDevicePrimaryCtxRetain", byref(context), 0)
            self._call("cuCtxSetCurrent", context)
        self.stream = c_void_p()
        self._call("create_stream", byref(self.stream), NON_BLOCKING)

    def _call(self, name: str, *arguments: object) -> None:
        name = FUNCTIONS[name][self._is_hip] if name in FUNCTIONS else name
        if status := getattr(self._library, name)(*arguments):
            raise Wrong(f"{name} failed with the error {status}")

    def _copy(self, name: str, to: object, source: object, size: int) -> None:
        direction = [HIP_DIRECTIONS[name]] if self._is_hip else []
        self._call(name, to, source, c_size_t(size), *direction, self.stream)
        self._call("wait", self.stream)

    def upload(self, data: bytes) -> c_void_p:
        address = c_void_p()
        self._call("allocate", byref(address), c_size_t(max(len(data), 1)))
        self._copy("upload", address, data, len(data))
        return address

    def download(self, address: c_void_p, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self._copy("download", data, address, size)
        return data.raw

    @contextlib.contextmanager
    def capture(self) -> Iterator[Callable[[], None]]:
        """Gives a function that, once the block has ended, replays what was queued in it."""
        graph, executable = c_void_p(), c_void_p()
        self._call("begin_capture", self.stream, CAPTURE_GLOBALLY)
        yield lambda: self._call("replay", executable, self.stream)
        self._call("end_capture", self.stream, byref(graph))
        self._call("instantiate", byref(executable), graph, ctypes.c_uint64(0))
