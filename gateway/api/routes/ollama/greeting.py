"""This module decides who gets Ollama's greeting at `/`, where everyone else gets the console."""

from fastapi import Request

from adapters.ollama.address import DEFAULT_PORT

GREETING = "Ollama is running"
# Ollama's command line and its SDKs name themselves. JetBrains' products make their requests with Ktor.
_USER_AGENT_WORDS = ("ollama", "ktor")


def expects_greeting(request: Request) -> bool:
    """Return whether a client shows that it wants Ollama, and no web page.

    A client that accepts anything and gives no sign gets the page, as a script that fetches the console expects.
    """
    accepted_types = request.headers.get("accept", "").lower()
    if "text/html" in accepted_types:
        return False
    if "text/plain" in accepted_types or "application/json" in accepted_types:
        return True
    user_agent = request.headers.get("user-agent", "").lower()
    if any(word in user_agent for word in _USER_AGENT_WORDS):
        return True
    return request.headers.get("host", "").endswith(f":{DEFAULT_PORT}")
