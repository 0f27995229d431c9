"""A row, resolved against the environment."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from adapters.ollama.address import DEFAULT_PORT as OLLAMA_PORT
from gateway.providers.row import Row


@dataclass(frozen=True)
class Provider:
    prefix: str
    row: Row
    endpoint: Endpoint

    def is_remote(self, model: str = "") -> bool:
        """Whether a prompt for `model` leaves the user's network."""
        if self.endpoint.remote:
            return True
        # Ollama listens on loopback and sends these on to its own cloud, from its OpenAI-style route too.
        return model.lower().removesuffix(":latest").endswith((":cloud", "-cloud")) and (
            self.row.protocol == "ollama" or urlsplit(self.endpoint.base_url).port == OLLAMA_PORT
        )

    def missing_setting(self) -> GatewayError | None:
        """Why the provider cannot be called as it is set up."""
        key, names = self.endpoint.api_key, " or ".join(self.row.key_variables)
        if names and not key:
            problem = f"The provider '{self.prefix}' needs a key. Set {names}, and restart Hobgate."
        elif key and not (key.isascii() and key.isprintable()):
            problem = f"The key in {names} holds a character that no key has. Copy it again."
        else:
            return None
        return GatewayError(ErrorCode.PERMISSION_DENIED, problem, status=401)
