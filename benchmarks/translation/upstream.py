"""This mock provider reads any request and refuses it, so that only the way to the provider is measured."""

import sys

from aiohttp import web

REFUSAL = "The mock has read the request."
MAX_BODY_BYTES = 100_000_000


async def _refuse(request: web.Request) -> web.Response:
    await request.read()
    return web.json_response({"message": REFUSAL, "error": {"message": REFUSAL}}, status=400)


async def _describe_models(request: web.Request) -> web.Response:
    return web.json_response({"models": [], "capabilities": ["completion", "tools"]})


if __name__ == "__main__":
    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app.router.add_route("*", "/api/{route:tags|show}", _describe_models)
    app.router.add_post("/{route:.*}", _refuse)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
