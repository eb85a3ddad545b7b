import pytest

from tests.support import amended, save_images


@pytest.fixture
def scan(cli, small_file, tmp_path):
    """Runs `scan` on the four images in ``in``."""
    save_images(tmp_path / "in", 4)
    command = "scan", "in", "--weights", small_file
    return lambda *more, **options: cli(*amended(command, *more), **options)
