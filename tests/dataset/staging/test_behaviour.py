"""The digest of a setup follows what it does, and not how or where it is written."""

import os
import subprocess
import sys

import pytest

from wgpu_lambert.dataset.staging import behaviour
from wgpu_lambert.dataset.staging.setup import PackedSetup
from wgpu_lambert.dataset.staging.setup_file import setup_from

HELPERS = """
import random
STARTED = random.random()
def near(): return 1.5
def far(): return 9.5
"""
SOURCE = """
import argparse, dataclasses, enum, functools, logging, pathlib, re
import numpy as np
import wgpu_lambert as wl
import rig_helpers
from numpy.random import rand
from random import uniform

class Side(enum.Enum):
    LEFT = 11
    RIGHT = 12

@dataclasses.dataclass
class Rig:
    count: int
    side: Side = Side.LEFT
    @property
    def half(self): return self.count / 13
    @staticmethod
    def tilt(): return 14
    def __call__(self, scene, rng, extra): return inner(scene, rng), self.half, extra

@functools.cache
def cached(depth): return cached(depth - 1) if depth else 15

NAMES, TABLE, LOG = {"ash", "elm", "oak", "yew"}, np.arange(5000.0), logging.getLogger("rig")
TABLE[3000] = 16
THINGS = [wl.Material(color="red"), wl.primitives.cube(), wl.Sky.studio(17), wl.Camera.look_at((0, 0, 18))]
THINGS += [re.compile("a+"), pathlib.Path("skies"), np.random.default_rng(19), np.vectorize(lambda x: x + 20)]
PROP = wl.Scene()
PROP.add(wl.primitives.cube(), position=(0, 0, 27))
options = argparse.Namespace(radius=21, workers=2)
UNUSED = 100

def make(height):
    def inner(scene, rng, scale=22, *, shift=23):
        "Docstring."
        from rig_helpers import far
        class Local:
            value = 24
        try:
            pair = (scene, rng)  # comment
        except KeyError:
            pass
        if scene in {"x", "y", "z"}:
            return [height * each for each in TABLE], NAMES, THINGS, LOG, PROP, rand, uniform
        return rig_helpers.near(), far(), cached(2), options.radius, pair, np.sin(scale)
    return inner

inner = make(25)
setup = functools.partial(Rig(3), extra=26)
"""


def digest_of(folder, old="", new=""):
    assert old in SOURCE + HELPERS
    folder.mkdir()
    (folder / "rig_helpers.py").write_text(HELPERS.replace(old, new))
    (folder / "rig.py").write_text(SOURCE.replace(old, new))
    try:
        with setup_from(folder / "rig.py") as setup:
            first = PackedSetup(setup).digest
            assert PackedSetup(setup).digest == first  # Pickling leaves marks on classes.
            return first
    finally:
        sys.modules.pop("rig_helpers", None)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return digest_of(tmp_path_factory.mktemp("original") / "rig")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\nimport", "\n\n# moved down\nimport"),
        ("# comment", "# another\n\n"),
        ("Docstring.", "Other words."),
        ("(scene, rng)  #", "(\nscene,\nrng,\n)  #"),
        ("try:\n            pair", "try: pair"),
        ("UNUSED = 100", "UNUSED = 101"),
        ("workers=2", "workers=8"),
        ("UNUSED = 100", "cached(5); wl.Camera.orbit(PROP, 2); LOG.debug('tried out')"),
    ],
)
def test_an_edit_that_changes_no_behaviour_keeps_the_digest(original, tmp_path, old, new):
    assert digest_of(tmp_path / "rig", old, new) == original


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((str(number), str(number + 30)) for number in (11, *range(13, 28))),
        ("1.5", "1.6"),
        ("9.5", "9.6"),
        ("oak", "fir"),
        ('"z"', '"w"'),
        ('"red"', '"blue"'),
        ("a+", "a*"),
        ("skies", "seas"),
        ("Rig(3)", "Rig(4)"),
        ("np.sin", "np.cos"),
        ("height * each", "height + each"),
        ("scene in {", "scene not in {"),
        ("KeyError", "IndexError"),
    ],
)
def test_a_change_of_code_or_of_a_value_in_use_changes_the_digest(original, tmp_path, old, new):
    assert digest_of(tmp_path / "rig", old, new) != original


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_another_process_finds_the_same_digest(original, tmp_path, hash_seed):
    (tmp_path / "rig_helpers.py").write_text(HELPERS)
    report = "from wgpu_lambert.dataset.staging.setup import PackedSetup\nprint(PackedSetup(setup).digest)"
    (tmp_path / "script.py").write_text(SOURCE + report)

    printed = subprocess.check_output(
        [sys.executable, tmp_path / "script.py"], text=True, env=os.environ | {"PYTHONHASHSEED": hash_seed}
    )

    assert printed.strip() == original


def test_a_package_installed_beside_the_users_files_is_not_theirs(tmp_path, monkeypatch):
    (tmp_path / "library-1.0.dist-info").mkdir()
    (tmp_path / "library-1.0.dist-info" / "RECORD").write_text("library/__init__.py,,\n../../bin/tool,,\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(behaviour, "_libraries", behaviour._libraries.__wrapped__)

    assert not behaviour.is_users_path(str(tmp_path / "library" / "shapes.py"))
    assert behaviour.is_users_path(str(tmp_path / "rig.py"))


def test_a_value_that_raises_when_it_is_looked_at_counts_by_its_type():
    class Missing:
        def __getattribute__(self, name):
            raise ImportError("install it")

    first, second, other = (behaviour.Behaviour([each]).digest for each in (Missing(), Missing(), object()))
    assert first == second != other
