"""The balancer keeps the configured order, and puts whatever is cooling down last."""

import pytest

from adapters.errors import ErrorCode, GatewayError
from gateway.config.settings import load_settings
from gateway.providers.balancer import Balancer, EndpointTarget
from gateway.providers.health import Health
from gateway.providers.names import Target
from gateway.providers.plugins import Plugins
from gateway.providers.registry import load_providers
from tests.support.gateway import environment


@pytest.fixture
def ollama(tmp_path):
    return load_providers(load_settings({}, environ=environment(tmp_path)), Plugins())["ollama"]


def balancer_after_failure(model, slot):
    health = Health()
    health.record_failure("ollama", model, slot, GatewayError(ErrorCode.RATE_LIMITED, "Wait.", retry_after=60), 1)
    return Balancer(health)


def test_a_target_that_is_cooling_down_comes_last(ollama):
    targets = [Target(ollama, model) for model in ("c", "b", "a")]
    assert [target.model for target in balancer_after_failure("c", 1).order(targets)] == ["b", "a", "c"]


def test_an_endpoint_cools_down_only_for_the_model_that_failed(ollama):
    balancer = balancer_after_failure("a", 1)

    def slots_in_order(model):
        candidates = [EndpointTarget(ollama, model, slot) for slot in (1, 2, 3)]
        return [candidate.slot for candidate in balancer.order(candidates)]

    assert slots_in_order("a") == [2, 3, 1]
    assert slots_in_order("b") == [1, 2, 3]
