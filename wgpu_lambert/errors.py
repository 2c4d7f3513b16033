"""The exceptions and warnings that are this library's own."""


class LoadError(Exception):
    """A model file cannot be read. The message names the file and the cause."""


class LoadWarning(UserWarning):
    """A part of a model file, such as a missing texture, was left out."""


class DeviceError(RuntimeError):
    """There is no adapter, the device was lost, or the work passes one of its limits."""
