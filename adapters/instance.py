"""This module gives a running Hobgate an id, by which it recognises a request that it has sent to itself."""

import os
import secrets
from functools import cache

INSTANCE_HEADER = "x-hobgate-instance"
INSTANCE_VARIABLE = "_HOBGATE_INSTANCE"
"""The server's first process gives its id to its workers in this variable, since they answer at the same address."""
OWN_ADDRESS_MESSAGE = (
    "The address of this provider is Hobgate's own, and no Ollama is there. "
    "Start Ollama on another port, and give Hobgate that address in OLLAMA_HOST or in the provider's `base_url`."
)


@cache
def get_instance_id() -> str:
    """Return the id of the server that this process belongs to. It is random, and new at each start."""
    return os.environ.get(INSTANCE_VARIABLE) or secrets.token_hex(8)
