"""The manual's code runs, its links work, its gallery is current, and every public name is described."""

import inspect
import re
from functools import cached_property
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
import trimesh
from PIL import ExifTags, Image

import wgpu_lambert as wl
from tests.support import reference_pictures
from tests.support.animated import Worm

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def python_blocks(page):
    """Each ```python block, after as many blank lines as make a traceback give the page's line numbers."""
    text = page.read_text(encoding="utf-8")
    blocks = (block for block in FENCED.finditer(text) if block[1] == "python")
    return ["\n" * text.count("\n", 0, block.start(2)) + dedent(block[2]) for block in blocks]


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def local_links(page):
    """The path and the anchor of each link or picture that stays in the repository."""
    targets = re.findall(r'(?:\]\(|src=")([^)"\s]+)', re.sub(r"`[^`\n]*`", "", prose(page)))
    parts = (target.partition("#") for target in targets if ":" not in target)
    return [((page.parent / path if path else page).resolve(), anchor) for path, _, anchor in parts]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """Work among the models and the photo that the manual assumes."""
    monkeypatch.chdir(tmp_path)
    Path("models").mkdir()
    for name in ("model.glb", "model.obj", "models/ball.obj"):
        trimesh.creation.icosphere(subdivisions=2).export(name)
    Path("animated.glb").write_bytes(Worm().gltf.glb())
    trimesh.creation.box().export("models/box.glb")
    Image.fromarray(np.full((480, 640, 3), (90, 140, 200), np.uint8)).save("photo.png")


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)], ids=lambda page: page.name)
def test_a_pages_code_runs(page):
    namespace = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in local_links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path)


def test_the_readme_links_to_every_page():
    assert {page.resolve() for page in PAGES[1:]} <= {path for path, _ in local_links(README)}


def test_the_gallery_shows_each_example_and_nothing_else():
    scripts = set((ROOT / "examples").resolve().glob("*.py"))
    pictures = {reference_pictures.GALLERY.resolve() / f"{script.stem}.webp" for script in scripts}

    assert scripts | pictures <= {path for path, _ in local_links(ROOT / "docs" / "gallery.md")}
    assert set(reference_pictures.GALLERY.resolve().glob("*.webp")) == pictures


@pytest.mark.parametrize(
    "path", sorted(reference_pictures.GALLERY.glob("*.webp")), ids=lambda path: path.stem
)
def test_a_picture_in_the_gallery_was_renewed_with_its_reference_picture(path):
    with Image.open(path) as picture:
        assert picture.getexif()[ExifTags.Base.ImageUniqueID] == reference_pictures.digest(path.stem)


def undocumented(name, thing):
    """Yield the names, among a thing and its public members, that have no docstring."""
    # A dataclass or named tuple with no docstring is given its signature as one.
    if not (text := inspect.getdoc(thing)) or text.startswith(f"{name}("):
        yield name
    if inspect.ismodule(thing) or inspect.isclass(thing):
        for member_name, member in inspect.getmembers(thing):
            home = getattr(member, "__module__", None) or ""
            ours = isinstance(member, property | cached_property) or (
                callable(member)
                and home.startswith(thing.__name__ if inspect.ismodule(thing) else wl.__name__)
            )
            if ours and not member_name.startswith("_") and not inspect.getdoc(member):
                yield f"{name}.{member_name}"


def test_every_public_name_has_a_docstring():
    assert {"Scene", "render", "primitives", "unity"} <= set(wl.__all__)
    names = [name for name in wl.__all__ if not name.startswith("_")]

    assert [missing for name in names for missing in undocumented(name, getattr(wl, name))] == []
