"""This module gives a script a model's answer in one call."""

import os
from functools import lru_cache

import openai
from openai.types.chat import ChatCompletionMessageParam

from adapters.errors import ErrorCode
from adapters.transport.network import direct_http_options
from gateway.config.variables import server_address

MAX_REPLY_SECONDS = 7200  # The server bounds each wait more tightly, because it knows what it waits for.


class LLMClient:
    """This client calls the server at `HOBGATE_URL`, with `HOBGATE_API_KEY` if that is set. Threads can share it."""

    @staticmethod
    def generate_text(
        model_name: str,
        prompt: str,
        system_instruction: str | None = None,
        temperature: float = 0.7,
        max_tokens: int = 4096,
    ) -> str:
        """Return the model's answer to a prompt.

        A failure raises `openai.APIError`, whose `code` is one of `ErrorCode`. A bad CA variable raises `GatewayError`.
        """
        url = os.environ.get("HOBGATE_URL", "").strip() or f"127.0.0.1:{os.environ.get('HOBGATE_PORT') or 8484}"
        url = server_address(url)
        messages: list[ChatCompletionMessageParam] = [{"role": "user", "content": prompt}]
        if system_instruction:
            messages.insert(0, {"role": "system", "content": system_instruction})
        try:
            sdk = _create_sdk_client(url, os.environ.get("HOBGATE_API_KEY", "").strip())
            reply = sdk.chat.completions.create(
                model=model_name, messages=messages, temperature=temperature, max_tokens=max_tokens
            )
        except openai.APIConnectionError as error:
            code = ErrorCode.TIMEOUT if isinstance(error, openai.APITimeoutError) else ErrorCode.NETWORK_ERROR
            error.code = code.value
            error.message = f"{code}: Hobgate does not answer at {url}. Run `hobgate serve`, or set HOBGATE_URL."
            error.args = (error.message,)
            raise
        except openai.APIStatusError as error:
            error.args = (f"{error.code}: {error.message}",)
            raise
        return reply.choices[0].message.content or ""


@lru_cache(maxsize=8)
def _create_sdk_client(url: str, key: str) -> openai.OpenAI:
    """Return a client that does not retry, because the server does."""
    http = openai.DefaultHttpxClient(**direct_http_options(url, os.environ))
    timeout = openai.Timeout(MAX_REPLY_SECONDS, connect=5)
    return openai.OpenAI(
        base_url=f"{url}/v1", api_key=key or "unused", max_retries=0, timeout=timeout, http_client=http
    )
