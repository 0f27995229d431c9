import pytest

from tests.support.dialects import ollama_sdk


@pytest.fixture
def client(gateway, provider):
    with ollama_sdk(gateway) as sdk:
        yield sdk
