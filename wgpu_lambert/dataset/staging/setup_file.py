"""Reading `setup` from a Python file, for the command."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path

from .setup import Setup, described


@contextmanager
def setup_from(path: Path) -> Iterator[Setup]:
    """Run a file and yield its `setup`. Until the block ends, modules beside it can be imported."""
    source, folder = path.read_bytes(), str(path.resolve().parent)
    # It is not called "__main__", so that a script can also be a setup file.
    loader = SourceFileLoader("__setup__", str(path.resolve()))
    module = module_from_spec(ModuleSpec(loader.name, loader))
    module.__file__ = loader.path
    sys.path.insert(0, folder)
    sys.modules[module.__name__] = module
    try:
        try:
            exec(loader.source_to_code(source, loader.path), vars(module))
        except SyntaxError as error:
            place = f"{error.filename or path}, line {error.lineno or 1}"
            raise ValueError(f"{path} cannot be run: SyntaxError: {error.msg} ({place})") from None
        except (Exception, SystemExit) as error:
            raise ValueError(f"{path} raised {described(error).splitlines()[0]}") from None
        if not callable(setup := vars(module).get("setup")):
            raise ValueError(f"{path} must define a function setup(scene, rng)")
        yield setup
    finally:
        del sys.modules[module.__name__]
        sys.path.remove(folder)
