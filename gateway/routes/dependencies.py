from typing import Annotated

from fastapi import Depends, Request

from gateway.service import Service


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
