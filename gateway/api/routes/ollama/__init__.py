"""This package serves Ollama's routes under `/api/`. Their requests and replies are in `gateway.dialects.ollama`."""

from fastapi import APIRouter
from pydantic import BaseModel

from gateway.api.routes.ollama import embeddings, models, pull, unsupported


class OllamaFailure(BaseModel):
    error: str


router = APIRouter(
    prefix="/api", tags=["Ollama"], responses={"default": {"model": OllamaFailure, "description": "An error."}}
)
router.include_router(embeddings.router)
router.include_router(models.router)
router.include_router(pull.router)
router.include_router(unsupported.router)
