"""What `pip install .` gives: a wheel that holds everything, and works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
INSTALLED_AS = {"wgpu_lambert": "wgpu_lambert", "wgsl": "wgpu_lambert/wgsl"}

RENDER = """
import json, sys
import wgpu_lambert as wl

scene = wl.Scene()
scene.add(wl.primitives.cube(), material=wl.Material(color="#ff3300", lighting="unlit"))
frame = wl.render(scene, wl.Camera.orthographic((0, 0, 3), height=2), size=16, outputs=("color", "mask"))
files = [module.__file__ for name, module in sys.modules.items() if name.startswith("wgpu_lambert")]
print(json.dumps({"files": files, "centre": frame.color[8, 8].tolist(), "covered": int(frame.mask.sum())}))
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pip(*arguments):
    run(sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-index", "--no-cache-dir")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the checkout: setuptools writes where it builds, and packs what an older build left."""
    copy = tmp_path_factory.mktemp("source")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    for folder in INSTALLED_AS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", source, "--no-build-isolation", "--wheel-dir", folder)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    pip("install", wheel, "--no-compile", "--target", folder)
    return folder


def run_installed(site, folder, *command):
    search_path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    return run(*command, cwd=folder, env={**os.environ, "PYTHONPATH": search_path})


def test_wheel_holds_every_source_file_and_nothing_else(source, wheel):
    expected = {
        f"{package}/{path.relative_to(source / folder).as_posix()}"
        for folder, package in INSTALLED_AS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}

    assert packed == expected
    assert "wgpu_lambert/py.typed" in packed
    assert any(name.endswith(".wgsl") for name in packed)


def test_installed_wheel_renders_from_outside_the_checkout(site, tmp_path):
    result = json.loads(run_installed(site, tmp_path, sys.executable, "-c", RENDER))

    # An editable install would quietly supply whatever the wheel lacked.
    assert [file for file in result["files"] if not Path(file).is_relative_to(site)] == []
    assert result["centre"] == [255, 51, 0, 255]
    assert result["covered"] == 8 * 8  # The unit cube spans half of a view 2 high.


def test_installed_wheel_has_the_command(site, tmp_path):
    command = shutil.which("wgpu-lambert", path=site / "bin")

    assert command is not None
    assert "render" in run_installed(site, tmp_path, command, "--help")
