import anthropic

from tests.contract.wires import messages


def test_another_dialects_chat_is_sent_in_the_version_of_the_sdk(gateway, provider):
    provider.answer(messages.message([{"type": "text", "text": "Hi"}], stream=False))
    assert gateway.chat("claude:claude-sonnet-4-6").is_success
    with anthropic.Anthropic(api_key="unused") as sdk:
        assert provider.requests[-1].headers["anthropic-version"] == sdk.default_headers["anthropic-version"]
