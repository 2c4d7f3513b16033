#!/usr/bin/env python3
"""Set up this checkout, then run its demo, its tests or its linters.

  python3 scripts/dev.py demo [options of `wgpu-lambert demo`]
  python3 scripts/dev.py test [options of pytest]
  python3 scripts/dev.py lint

The first run makes .venv and installs the project there. On Linux it also installs a software
Vulkan driver if there is none and, for the tests, a virtual screen. As root, as in a container, it
installs Chromium too; the notebook's browser test is skipped without one.
"""

# Only the standard library, and no syntax so new that an old Python cannot print "too old".
from __future__ import annotations

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 15)

VENV_MODULE = "Python's venv module"
DRIVER = "lavapipe (a software Vulkan driver)"
SCREEN = "Xvfb and xdotool (a virtual screen for the window tests)"
BROWSER = "Chromium (for the notebook's test)"

# Package manager: (the commands that install, the packages for each need).
INSTALLERS = {
    "apt-get": (
        ["apt-get update", "apt-get install -y --no-install-recommends"],
        {
            VENV_MODULE: f"python3.{sys.version_info.minor}-venv",
            DRIVER: "mesa-vulkan-drivers libvulkan1",
            SCREEN: "xvfb xdotool",
            BROWSER: "chromium",
        },
    ),
    "dnf": (
        ["dnf install -y"],
        {
            VENV_MODULE: "python3-pip",
            DRIVER: "mesa-vulkan-drivers vulkan-loader",
            SCREEN: "xorg-x11-server-Xvfb xdotool",
            BROWSER: "chromium",
        },
    ),
    "pacman": (
        ["pacman -S --needed --noconfirm"],
        {
            VENV_MODULE: "python",
            DRIVER: "vulkan-swrast vulkan-icd-loader",
            SCREEN: "xorg-server-xvfb xdotool",
        },
    ),
}

# A driver's files prove nothing: they may be for a card that this machine lacks.
FIND_VULKAN = """
import sys, wgpu
sys.exit(all(a.info["backend_type"] != "Vulkan" for a in wgpu.gpu.enumerate_adapters_sync()))
"""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def install_system_packages(needs: list[str]) -> None:
    """Install `needs`, or stop with the one command that would."""
    wanted = " and ".join(needs)
    manager = next(filter(shutil.which, INSTALLERS), None)
    if manager is None:
        sys.exit(f"Install {wanted} with this system's package manager, then run this again.")
    steps, packages = INSTALLERS[manager]
    steps = [*steps[:-1], " ".join([steps[-1], *(packages[need] for need in needs)])]
    is_root = os.geteuid() == 0
    command = " && ".join(step if is_root else f"sudo {step}" for step in steps)
    if is_root or succeeds("sudo", "-n", "true") or (shutil.which("sudo") and sys.stdin.isatty()):
        say(f"Installing {wanted}:\n  {command}")
        if subprocess.call(command, shell=True) == 0:
            return
    sys.exit(f"This needs {wanted}. Run the following, then try again:\n  {command}")


def make_venv() -> None:
    if succeeds(PYTHON, "-c", f"import pip, sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"):
        return
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("This needs Python {}.{} or later, not {}.{}.".format(*OLDEST_PYTHON, *sys.version_info[:2]))
    if importlib.util.find_spec("ensurepip") is None:  # Debian and Ubuntu ship it apart.
        install_system_packages([VENV_MODULE])
    say(f"Making {VENV}")
    subprocess.check_call([sys.executable, "-m", "venv", "--clear", VENV])


def install_project(dev: bool) -> None:
    """Install the checkout in .venv, unless it is there as pyproject.toml now describes it."""
    make_venv()
    # An editable install records the checkout's path, so a moved checkout is installed again too.
    state = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / "installed.txt"
    wanted = f"{state} dev" if dev else state
    if stamp.exists() and stamp.read_text().startswith(wanted):
        return
    say(f"Installing the project{' and its test tools' if dev else ''} in {VENV}")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.check_call([*pip, "--editable", ".[dev]" if dev else "."], cwd=ROOT)
    stamp.write_text(wanted)


def lacks_a_browser_that_is_easy_to_get() -> bool:
    if os.geteuid() != 0 or any(map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))):
        return False
    # Ubuntu's Chromium is a snap, which does not run in a container.
    return succeeds("grep", "-qE", "^ID=(debian|fedora|arch)$", "/etc/os-release")


def install_graphics(screen: bool) -> None:
    if sys.platform != "linux":  # Metal and DX12 come with the system.
        return
    needs = [] if succeeds(PYTHON, "-c", FIND_VULKAN) else [DRIVER]
    if screen and not (shutil.which("Xvfb") and shutil.which("xdotool")):
        needs.append(SCREEN)
    if screen and lacks_a_browser_that_is_easy_to_get():
        needs.append(BROWSER)
    if needs:
        install_system_packages(needs)


def run_module(*arguments: str, cwd: Path | None = ROOT) -> int:
    return subprocess.call([PYTHON, "-m", *arguments], cwd=cwd)


def demo(arguments: list[str]) -> int:
    install_project(dev=False)
    install_graphics(screen=False)
    return run_module("wgpu_lambert", "demo", *arguments, cwd=None)


def test(arguments: list[str]) -> int:
    install_project(dev=True)
    install_graphics(screen=True)
    return run_module("pytest", *arguments)


def lint(arguments: list[str]) -> int:
    if arguments:
        sys.exit("lint takes no arguments.")
    install_project(dev=True)
    statuses = [run_module("ruff", "check"), run_module("ruff", "format", "--check"), run_module("mypy")]
    return int(any(statuses))


def main(arguments: list[str]) -> int:
    commands = {"demo": demo, "test": test, "lint": lint}
    if not arguments or arguments[0] not in commands:
        print(__doc__)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    try:
        return commands[arguments[0]](arguments[1:])
    except subprocess.CalledProcessError as error:
        say(f"Set-up failed at: {' '.join(map(str, error.cmd))}")
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
