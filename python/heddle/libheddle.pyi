"""The runtime, as native/Module.cpp binds it. It raises the classes of `_errors`."""

from collections.abc import Sequence

class View:
    """Where an array lies, in terms that no framework owns. It does not keep the array alive."""

    def __init__(
        self,
        device: tuple[str, int],
        address: int,
        shape: Sequence[int],
        strides: Sequence[int] | None = None,
        counts_elements: bool = False,
    ) -> None:
        """With no strides, it is row-major and dense."""
    @property
    def device(self) -> tuple[str, int]: ...
    @property
    def address(self) -> int: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def strides(self) -> list[int]:
        """In elements."""
    @property
    def counts_elements(self) -> bool:
        """Of a packed array: whether its shape and strides count elements, not bytes."""

def read_dlpack(capsule: object) -> View:
    """Leaves the capsule for its producer to free. A BufferError if its device is unknown."""

def find_target() -> str:
    """Of the first GPU. Makes no context on it."""

class Function:
    """A bundle in memory, and on each GPU that has run it, until the process ends.

    `plan` takes the views of the inputs. The other methods take those of the results after them.
    """

    def __init__(self, folder: bytes) -> None: ...
    @property
    def manifest(self) -> str: ...
    def check_gpu(self) -> None:
        """Raises, with the reason, unless the first GPU suits the bundle."""
    def plan(self, views: list[View], gpu: int | None) -> tuple[list[list[int]], int]:
        """Checks the inputs, and gives each output's shape and the bytes of workspace."""
    def launch(
        self, views: list[View], gpu: int, workspace: int, size: int, stream: int
    ) -> None: ...
    def run_from_host(self, views: list[View]) -> None: ...
    def save_inputs(self, views: list[View], files: Sequence[bytes]) -> None: ...
    def load_outputs(self, views: list[View], files: Sequence[bytes]) -> None: ...
