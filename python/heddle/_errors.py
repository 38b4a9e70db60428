"""What the package raises."""


class Error(Exception):
    """The base of Heddle's errors. By itself: a bad bundle, or a failed launch or simulation."""


class CompileError(Error):
    """A payload, a schedule or an option was refused. The message is the compiler's."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument does not fit the kernel. The message names it, and nothing was launched."""


class CompileWarning(UserWarning):
    """What the compiler said of a payload or a schedule that it accepted."""
