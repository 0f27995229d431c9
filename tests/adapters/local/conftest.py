import pytest

from adapters.local.catalog import DEFAULT_MODEL
from tests.adapters.local.hub import serving
from tests.bridges.tiny import write_checkpoint, write_model
from tests.support.needs import require_module


@pytest.fixture(autouse=True)
def runtime():
    require_module("onnxruntime")


@pytest.fixture
def hub(tmp_path):
    write_checkpoint(tmp_path / "hub")
    with serving(tmp_path / "hub") as hub:
        yield hub


@pytest.fixture
def tiny_models(tmp_path):
    """A models folder in which a tiny random model stands in for the default."""
    write_model(tmp_path / "tiny" / DEFAULT_MODEL)
    return tmp_path / "tiny"
