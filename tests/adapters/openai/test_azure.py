"""Every address that Azure's portal shows leads to the right operation."""

import pytest

from adapters.base import Endpoint
from adapters.openai.azure import AzureAdapter

HOST = "https://harbour.openai.azure.com"
DATED = "?api-version=2025-04-01-preview"
CHAT = "chat/completions"


@pytest.mark.parametrize(
    ("address", "operation", "expected"),
    [
        ("/", CHAT, "/openai/v1/chat/completions"),
        ("/openai/v1/", "embeddings", "/openai/v1/embeddings"),
        ("/openai/v1/responses", CHAT, "/openai/v1/chat/completions"),
        ("/openai/v1/embeddings", CHAT, "/openai/v1/chat/completions"),
        ("/openai/v1/images/generations", "images/edits", "/openai/v1/images/edits"),
        (f"/openai/responses{DATED}", CHAT, f"/openai/deployments/mine/chat/completions{DATED}"),
        (f"/openai/deployments/big/chat/completions{DATED}", CHAT, f"/openai/deployments/big/chat/completions{DATED}"),
        (f"/openai/deployments/big/{CHAT}{DATED}", "embeddings", f"/openai/deployments/mine/embeddings{DATED}"),
        (f"/openai/deployments/ada/embeddings{DATED}", "embeddings", f"/openai/deployments/ada/embeddings{DATED}"),
        (f"/openai/deployments/ada/embeddings{DATED}", CHAT, f"/openai/deployments/mine/chat/completions{DATED}"),
        (
            f"/openai/deployments/whisper/audio/translations{DATED}",
            "audio/transcriptions",
            f"/openai/deployments/whisper/audio/transcriptions{DATED}",
        ),
        (
            f"/openai/deployments/whisper/audio/transcriptions{DATED}",
            "audio/speech",
            f"/openai/deployments/mine/audio/speech{DATED}",
        ),
        (
            f"/openai/deployments/tts/audio/speech{DATED}",
            "audio/speech",
            f"/openai/deployments/tts/audio/speech{DATED}",
        ),
        (f"/openai/deployments/responses{DATED}", CHAT, f"/openai/deployments/responses/chat/completions{DATED}"),
        (f"/models/embeddings{DATED}", CHAT, f"/models/chat/completions{DATED}"),
        ("/api/projects/tides", CHAT, "/openai/v1/chat/completions"),
        ("/anthropic/v1/messages", CHAT, "/openai/v1/chat/completions"),
    ],
)
async def test_an_address_from_the_portal(address, operation, expected):
    adapter = AzureAdapter(Endpoint(prefix="azure-openai", base_url=HOST + address, api_key="key"))
    assert str(adapter.url("mine", operation)) == HOST + expected
    await adapter.aclose()
