"""This module decides which of the user's variables an agent inherits.

An agent runs the user's builds and tests, so it keeps everything but the providers' keys.
"""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from adapters.variables import split_list
from bridges.network.locality import is_local
from gateway.config.redaction import MIN_TOKEN_CHARACTERS
from gateway.config.settings import Settings
from gateway.providers.plugins import Plugins
from gateway.providers.registry import load_providers

_OTHER_SECRETS = (
    *("HOBGATE_API_KEY", "HOBGATE_DATABASE_URL", "HOBGATE_REDIS_URL"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
)
_SLOT_NUMBER = re.compile(r"_\d+$")


def without_provider_keys(environment: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """Return the variables, less those that a provider's key is read from, and those that hold a copy of one."""
    names = set(_OTHER_SECRETS)
    keys = []
    for provider in load_providers(settings, Plugins()).values():
        names.update(provider.row.key_variables)
        for endpoint in provider.endpoints.values():
            keys += [endpoint.api_key, urlsplit(endpoint.base_url).password]
    # A short key may be a placeholder such as "ollama", which ordinary variables hold too.
    long_keys = [key for key in keys if key and len(key) >= MIN_TOKEN_CHARACTERS]

    kept = {}
    for name, value in environment.items():
        is_key_variable = name in names or _SLOT_NUMBER.sub("", name) in names
        is_copy = any(key in value for key in long_keys) or ("KEY" in name and value.strip() in keys)
        if not (is_key_variable or is_copy):
            kept[name] = value
    return kept


def bypass_proxies(url: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that keep requests to a Hobgate on the user's own network away from any proxy."""
    host = urlsplit(url).hostname or ""
    if not is_local(host):
        return {}
    exempt_hosts = split_list(environment.get("no_proxy") or environment.get("NO_PROXY") or "")
    if "*" not in exempt_hosts and host not in exempt_hosts:
        exempt_hosts.append(host)
    return dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(exempt_hosts))
