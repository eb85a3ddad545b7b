import pytest

from tests.support import save_images


@pytest.fixture
def scan(cli, small_file, tmp_path):
    """Runs `scan` on the four images in ``in``."""
    save_images(tmp_path / "in", 4)
    return lambda *more, **options: cli("scan", "in", "--weights", small_file, *more, **options)
