"""A whole plugin: a protocol that repeats the last message, and a row that uses it."""

from adapters.events import Finish, Start, TextDelta

ROWS = {"echo": {"protocol": "echo", "remote": False}}


class EchoAdapter:
    def __init__(self, endpoint):
        self.endpoint = endpoint

    async def chat(self, request):
        yield Start()
        yield TextDelta(request.messages[-1].text)
        yield Finish("stop")

    async def list_models(self):
        return ["parrot"]

    async def aclose(self):
        pass
