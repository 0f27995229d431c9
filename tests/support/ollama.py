"""A fake Ollama that reads names, lists models and forwards to its cloud as Ollama's server does."""

import re

from tests.contract.wires.ollama_native import line
from tests.support.openai_wire import says
from tests.support.provider import FakeProvider, ndjson, whole

CLOUD = "https://ollama.com:443"
FIRST_WITH_CLOUD = (0, 12, 0)
FIRST_WITH_SOURCE_SUFFIXES = (0, 18, 0)
_NAME = re.compile(
    r"(?:(?:(?:\w+://)?(?P<host>[\w.:-]+)/)?(?P<namespace>[\w-]+)/)?(?P<model>[\w.-]+)(?::(?P<tag>[\w.-]+))?", re.ASCII
)


def _manifest_of(name):
    """Return the place of a model's manifest, or None for a name that is not valid."""
    parts = _NAME.fullmatch(name.lower())
    if not parts:
        return None
    return (
        parts["host"] or "registry.ollama.ai",
        parts["namespace"] or "library",
        parts["model"],
        parts["tag"] or "latest",
    )


class FakeOllama(FakeProvider):
    """`models` maps each name to its remote host, or to None. `forwarded` holds the prompts that went to the cloud."""

    def reset(self):
        super().reset()
        self.version = FIRST_WITH_SOURCE_SUFFIXES
        self.models = {"small:latest": None, "big:120b-cloud": CLOUD, "copy:latest": CLOUD, "team/Copy:v1": CLOUD}
        self.forwarded = []
        self.tags_reply = None
        self.listing = self._get
        self.description = self._post
        self.answer(self._post)

    def _get(self, asked):
        if asked.path == "/api/version":
            return whole({"version": ".".join(map(str, self.version))})
        if asked.path == "/api/tags":
            models = [{"name": name, "model": name, **self._remote_fields(name)} for name in self.models]
            return self.tags_reply or whole({"models": models})
        if asked.path == "/v1/models":
            models = [{"id": name, "object": "model", "owned_by": _manifest_of(name)[1]} for name in self.models]
            return whole({"object": "list", "data": models or None})
        return whole("404 page not found", 404)

    def _remote_fields(self, name):
        if self.models[name] and self.version >= FIRST_WITH_CLOUD:
            return {"remote_host": self.models[name], "remote_model": "big:120b"}
        return {}

    def _split_source(self, name):
        if self.version < FIRST_WITH_SOURCE_SUFFIXES:
            return name, None
        base, colon, suffix = name.strip().rpartition(":")
        suffix = suffix.strip().lower()
        if colon and suffix in ("cloud", "local"):
            return base, suffix
        if colon and suffix.endswith("-cloud") and "/" not in suffix:
            return base, "cloud"
        return name.strip(), None

    def _post(self, asked):
        name, source = self._split_source(asked.json["model"])
        stored = next((one for one in self.models if _manifest_of(one) == _manifest_of(name)), None)
        remote_fields = self._remote_fields(stored) if stored else {}
        if source != "cloud" and (not stored or (source == "local" and remote_fields)):
            return whole({"error": f"model '{asked.json['model']}' not found"}, 404)
        if asked.path == "/api/show":
            return whole({"model_info": {}, **remote_fields})
        if source == "cloud" or remote_fields:
            self.forwarded.append(asked)
        if asked.path == "/api/embed":
            return whole({"embeddings": [[1.0]]})
        if asked.path == "/api/chat":
            return ndjson(line(content="Hi") | {"done": True, "done_reason": "stop"})
        return says("Hi")(asked)
