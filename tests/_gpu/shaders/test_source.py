"""The files in wgsl/ are plain WGSL, and declare what Python's tables say."""

from importlib.resources import files
from pathlib import Path

import pytest

from wgpu_lambert._gpu.shaders.source import program_source, struct, with_includes
from wgpu_lambert.geometry.attributes import VERTEX_ATTRIBUTES
from wgpu_lambert.shading.material import TEXTURE_SLOTS

FOLDER = Path(str(files("wgpu_lambert.wgsl")))
FILES = sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.wgsl"))


def compile_as_it_stands(renderer, file):
    code = "\n".join((FOLDER / each).read_text(encoding="utf-8") for each in with_includes(file))
    return renderer.device.create_shader_module(code=code)  # This raises if the code is not valid.


@pytest.mark.parametrize("file", [file for file in FILES if not file.startswith("compute/")])
def test_a_file_with_its_includes_is_valid_as_it_stands(hardware, file):
    assert compile_as_it_stands(hardware, file)


@pytest.mark.parametrize("file", [file for file in FILES if file.startswith("compute/")])
def test_a_file_of_the_compute_rasteriser_is_valid_as_it_stands(compute, file):
    assert compile_as_it_stands(compute, file)


@pytest.mark.parametrize("has_colors", [False, True])
def test_an_optional_declaration_takes_the_lines_that_use_it_along(has_colors):
    code = program_source("hardware/varyings.wgsl", {"VERTEX_COLORS": has_colors})

    assert ("@location(2) vertex_color" in code) == ("out.vertex_color = " in code) == has_colors
    assert "out.vertex_normal = " in code
    assert "fn vertex_color_at" in code


def test_the_structs_have_a_member_for_each_row_of_the_tables():
    material = struct("Material")

    assert struct("VertexAttributes").names == tuple(VERTEX_ATTRIBUTES)
    assert [name for name in material.names if material[name] == struct("Texture")] == [
        slot.name for slot in TEXTURE_SLOTS
    ]
