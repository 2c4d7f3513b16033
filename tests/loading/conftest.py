import pytest
from model_files import write

import wgpu_lambert as wl


@pytest.fixture
def load(tmp_path):
    """Write a file into the test's folder and load it."""
    return lambda name, content, **options: wl.load(write(tmp_path / name, content), **options)
