import pytest

import wgpu_lambert as wl
from tests.support.model_files import write


@pytest.fixture
def load(tmp_path):
    """Write a file into the test's folder and load it."""
    return lambda name, content, **options: wl.load(write(tmp_path / name, content), **options)
