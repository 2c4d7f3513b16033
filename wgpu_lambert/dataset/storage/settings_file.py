"""dataset.json, in each of its versions."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..._util.atomic import replacing

_VERSION = 2
# The settings that version 1 did not have, with the values that a file without them means.
_NEW_IN_2 = {
    "axes": "y_up",
    "materials": "lambert",
    "look": "plain",
    "sky": None,
    "distance": None,
    "random_lights": None,
    "light_intensity": None,
    "setup": None,
    "format": "folders",
    "floats": "npy",
    "orthographic": False,
    "color": None,
    "edges": None,
    "edge_width": None,
}


def write_settings(path: Path, settings: dict[str, Any]) -> None:
    """Write the file, and wait until it is on the disk."""
    with replacing(path, durable=True) as file:
        file.write(json.dumps({"version": _VERSION, **settings}, indent=2).encode() + b"\n")


def read_settings(path: Path, names: Iterable[str]) -> dict[str, Any]:
    """Return a dataset's version and settings, or raise ValueError if its file lacks any of `names`."""
    try:
        stored = json.loads(path.read_bytes())
    except ValueError:
        stored = None
    version = stored.get("version") if isinstance(stored, dict) else None
    if version not in (1, _VERSION) or any(name not in stored and name not in _NEW_IN_2 for name in names):
        raise ValueError(f"{path} is not the settings file of a dataset of version 1 or {_VERSION}")
    return _NEW_IN_2 | stored


def differences(stored: dict[str, Any], settings: dict[str, Any]) -> dict[str, str]:
    """Return, by name, a few words on each setting that is not as stored."""
    wanted = json.loads(json.dumps(settings))  # Tuples become lists.
    return {
        name: f"{name} {json.dumps(stored[name])}, not {json.dumps(value)}"
        for name, value in wanted.items()
        if stored[name] != value
    }
