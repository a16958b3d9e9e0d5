import pytest
from serve_support import exporters


@pytest.fixture
def serve(tmp_path):
    """Starts `gpuwhy serve` on a scenario of the fake NVML."""
    with exporters(tmp_path) as start:
        yield start
