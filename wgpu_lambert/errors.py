"""The exceptions and warnings that are this library's own."""


class _FileProblem(Exception):
    """Its message is "`file`: `reason`". A report that names the file itself takes `reason` alone."""

    def __init__(self, reason: object = "", file: object = None) -> None:
        super().__init__(reason if file is None else f"{file}: {reason}")
        self.reason = str(reason)


class LoadError(_FileProblem):
    """A model file cannot be read. The message names the file and the cause."""


class LoadWarning(_FileProblem, UserWarning):
    """A part of a model file, such as a missing texture, was left out."""


class DeviceError(RuntimeError):
    """There is no adapter, the device was lost, or the work passes one of its limits."""
