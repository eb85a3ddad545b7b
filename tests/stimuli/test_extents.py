"""The file that keeps its position in Python."""

import io
import os

import pytest

from stimuli.extents import PositionalFile


def test_it_reads_as_an_ordinary_file_does_also_when_the_system_gives_little(tmp_path, monkeypatch):
    content, preadv = bytes(range(256)), os.preadv
    (tmp_path / "file").write_bytes(content)
    monkeypatch.setattr(os, "preadv", lambda fd, views, at: preadv(fd, [views[0][:3]], at))
    expected = io.BytesIO(content)
    with PositionalFile(tmp_path / "file") as file:
        for place in (7, os.SEEK_SET), (5, os.SEEK_CUR), (-4, os.SEEK_END), (300, os.SEEK_SET):
            assert file.seek(*place) == expected.seek(*place)
            assert (file.read(10), file.tell()) == (expected.read(10), expected.tell())
        with pytest.raises(io.UnsupportedOperation):
            file.fileno()
