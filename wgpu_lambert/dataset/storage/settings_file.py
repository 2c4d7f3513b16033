"""dataset.json, in each of its versions.

A release overlooks settings that it does not know, and would add models without them. But it refuses a later
version. So a folder gets the first version that knows all the settings that it uses.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..._util.atomic import replacing

_VERSIONS = (1, 2, 3)
# The settings that each version brought, with the values that a file without them means.
_NEW_IN_2 = {"axes": "y_up", "materials": "lambert", "look": "plain", "sky": None}
_NEW_IN_3 = {
    "distance": None,
    "random_lights": None,
    "light_intensity": None,
    "setup": None,
    "format": "folders",
    "floats": "npy",
}


def write_settings(path: Path, settings: dict[str, Any]) -> None:
    """Write the file, and wait until it is on the disk."""
    has_range = any(isinstance(settings.get(name), tuple) for name in ("elevation", "fov"))
    if has_range or any(settings.get(name, usual) != usual for name, usual in _NEW_IN_3.items()):
        stored = {"version": 3, **settings}
    else:
        stored = {"version": 2} | {name: value for name, value in settings.items() if name not in _NEW_IN_3}
    with replacing(path, durable=True) as file:
        file.write(json.dumps(stored, indent=2).encode() + b"\n")


def read_settings(path: Path, names: Iterable[str]) -> dict[str, Any]:
    """Return a dataset's version and settings, or raise ValueError if its file lacks any of `names`."""
    try:
        stored = json.loads(path.read_bytes())
    except ValueError:
        stored = None
    version = stored.get("version") if isinstance(stored, dict) else None
    if version == 1:
        stored = _NEW_IN_2 | stored
    if version in (1, 2):
        stored = _NEW_IN_3 | stored
    if version not in _VERSIONS or any(name not in stored for name in names):
        raise ValueError(f"{path} is not the settings file of a dataset of version 1 to {_VERSIONS[-1]}")
    return stored


def differences(stored: dict[str, Any], settings: dict[str, Any]) -> dict[str, str]:
    """Return, by name, a few words on each setting that is not as stored."""
    wanted = json.loads(json.dumps(settings))  # Tuples become lists.
    return {
        name: f"{name} {json.dumps(stored[name])}, not {json.dumps(value)}"
        for name, value in wanted.items()
        if stored[name] != value
    }
