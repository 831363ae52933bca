"""Whatever a format's own library reads back is compared, and how it was saved does not matter."""

import pytest

from syclops.files.formats.table import FORMATS
from tests import file_mutation


@pytest.mark.parametrize("name", file_mutation.FORMATS)
def test_one_change_is_noticed(tmp_path, name):
    for seed in range(4):
        file_mutation.check(name, seed, tmp_path)


def test_every_format_is_written(tmp_path):
    written = set()
    for name, kind in file_mutation.FORMATS.items():
        (folder := tmp_path / name).mkdir()
        random = file_mutation.Random(1)
        kind.save(folder, kind.things(random), random)
        written.update(path.suffix.lower() for path in folder.iterdir())
    assert [each.extensions for each in FORMATS if written.isdisjoint(each.extensions)] == []
