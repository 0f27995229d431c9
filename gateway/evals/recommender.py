"""This module saves a bakeoff's recommendation of models, and shares it among the nodes of a cluster."""

import asyncio
from contextlib import nullcontext

from gateway.config.settings import Settings
from gateway.providers.recommendation import SPACE, Recommendation
from gateway.storage.mirror import Mirror


class Recommender:
    """This class writes the file that says where `auto:small` and `auto:heavy` lead."""

    def __init__(self, settings: Settings, mirror: Mirror | None) -> None:
        """`mirror` is None outside a cluster."""
        self._recommendation = Recommendation(settings)
        self._mirror = mirror

    def save(self, bakeoff_id: str, small_models: list[str], heavy_models: list[str]) -> None:
        """Replace the recommendation, here and in the cluster's database. This call blocks."""
        with self._mirror.editing(SPACE, self._recommendation.folder) if self._mirror else nullcontext():
            self._recommendation.save(bakeoff_id, small_models, heavy_models)

    async def sync(self) -> None:
        """Fetch a recommendation that another node has saved."""
        if self._mirror:
            await asyncio.to_thread(self._mirror.pull, SPACE, self._recommendation.folder)
