import numpy as np
import pytest

from wgpu_lambert.dataset.storage.durability import NewFolder, confirm


@pytest.mark.parametrize("size", [0, 100, 1 << 18, (1 << 18) + 1, (1 << 18) + 4095])
@pytest.mark.parametrize("places", [[], [0], [-1], [0, -1], [4095], [4096, 100_000], [-4097], [-4096]])
def test_a_file_holds_exactly_its_parts_wherever_their_zeros_are(tmp_path, size, places):
    data = np.zeros(size, np.uint8)
    data[[place for place in places if -size <= place < size]] = 7
    folder = NewFolder(tmp_path / "new")

    folder.write("file", [b"head", data.data, data.data])
    folder.seal()

    assert (folder.path / "file").read_bytes() == b"head" + 2 * data.tobytes()
    assert confirm(folder.path)
