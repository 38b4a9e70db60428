"""Where an array is."""

Device = tuple[str, int]
"""A platform, which is "cpu", "cuda" or "hip", and an ordinal."""

HOST: Device = ("cpu", 0)


def describe_device(device: Device) -> str:
    platform, ordinal = device
    return "the CPU" if device == HOST else f"{platform}:{ordinal}"
