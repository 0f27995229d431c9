"""The balancer's orders, and what it keeps or forgets when the settings are read again."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.errors import ErrorCode, GatewayError
from gateway.config.files import ConfigError
from gateway.config.settings import load_settings
from gateway.providers import load
from gateway.providers.balancer import Balancer, Selection
from gateway.providers.health import Health
from gateway.providers.key_health import KeyFault
from gateway.providers.load import Load, Rotation
from gateway.providers.names import ModelResolver, Target
from gateway.providers.plugins import Plugins
from gateway.providers.recommendation import Recommendation
from gateway.providers.registry import load_providers
from tests.support.gateway import environment, write_config

WAIT = GatewayError(ErrorCode.RATE_LIMITED, "Wait.", retry_after=60)
LAB = '[providers.lab]\nbase_url = "http://127.0.0.1:1/v1"\n'
AZURE = {f"AZURE_OPENAI_ENDPOINT_{slot}": f"https://r{slot}.example" for slot in (1, 2, 3)}


@pytest.fixture(scope="module")
def plugins():
    return Plugins()


@pytest.fixture
def read(tmp_path, plugins):
    def read(config=LAB, **variables):
        write_config(tmp_path, config)
        settings = load_settings({}, environ=environment(tmp_path, variables))
        providers = load_providers(settings, plugins)
        return ModelResolver(providers, settings.config.table("aliases"), settings.variables, Recommendation(settings))

    return read


@pytest.fixture
def balancer():
    return Balancer(Health(), Load(), count_calls=lambda target: 0)


def order(balancer, names, alias="pool", **fields):
    return (target.model for target in balancer.order_pool(names.find_pool(alias), Selection(bool, **fields)))


def test_a_target_that_is_cooling_down_comes_last(read, balancer):
    lab = read().providers["lab"]
    balancer.health.record_failure(lab, "c", -1, WAIT)
    targets = [Target(lab, model) for model in ("c", "b", "a")]
    assert [target.model for target in balancer.order_list(targets)] == ["b", "a", "c"]


def test_an_endpoint_cools_down_only_for_the_model_that_failed(read, balancer):
    azure = read(**AZURE).providers["azure-openai"]
    balancer.health.record_failure(azure, "a", 1, WAIT)
    assert balancer.order_endpoints(azure, "a", [1, 2, 3]) == [2, 3, 1]
    assert balancer.order_endpoints(azure, "b", [1, 2, 3]) == [1, 2, 3]
    assert not balancer.health.is_cooling(azure, "a")


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_a_round_gives_each_choice_its_weight(weights):
    rotation = Rotation()
    choices = range(len(weights))
    for _ in range(2):
        assert Counter(rotation.choose(choices, weights) for _ in range(sum(weights))) == dict(enumerate(weights))


def test_a_choice_that_returns_gets_no_burst():
    rotation = Rotation()
    for _ in range(100):
        rotation.choose([0, 1])
    assert sorted(rotation.choose([0, 1, 2]) for _ in range(3)) == [0, 1, 2]


def test_an_inner_pool_takes_a_turn_only_when_it_is_reached(read, balancer):
    names = read(f'{LAB}[aliases]\ninner.models = ["lab:a", "lab:b"]\npool.models = ["inner", "lab:c"]')
    assert [next(order(balancer, names)) for _ in range(8)] == list("acbcacbc")


def test_every_target_is_offered_once_though_two_members_lead_to_it(read, balancer):
    names = read(f'{LAB}[aliases]\ninner = ["lab:a", "lab:b"]\npool.models = ["inner", "lab:b", "lab:c"]')
    balancer.health.record_failure(names.providers["lab"], "a", -1, WAIT)
    for _ in range(4):
        *healthy, last = order(balancer, names)
        assert (sorted(healthy), last) == (["b", "c"], "a")


def test_a_conversation_does_not_overrule_a_plain_list(read, balancer):
    names = read(f'{LAB}[aliases]\ninner.models = ["lab:a", "lab:b"]\npool = ["inner", "lab:spare"]')
    assert next(order(balancer, names, preferred="lab:b")) == "b"
    assert next(order(balancer, names, preferred="lab:spare")) == "a"


def test_a_role_that_a_variable_sets_loses_the_pool_of_the_file(read):
    names = read(f'{LAB}[aliases]\nreviewer.models = ["lab:a", "lab:b"]', REV_MODEL="lab:c")
    assert names.find_pool("reviewer") is None


def test_turns_and_cooldowns_outlast_a_reload_unless_the_address_changes(read, balancer):
    config = f'{LAB}[aliases]\npool.models = ["lab:a", "lab:b"]'
    assert [next(order(balancer, read(config))) for _ in range(2)] == ["a", "b"]
    balancer.health.record_failure(read(config).providers["lab"], "a", -1, WAIT)
    assert balancer.health.is_cooling(read(config).providers["lab"], "a")
    assert not balancer.health.is_cooling(read(config.replace(":1/", ":2/")).providers["lab"], "a")


def test_a_key_stays_set_aside_across_a_reload_unless_its_value_changes(read, balancer):
    def states(pool, **variables):
        lab = read(f"{LAB}key_pool = {pool}", **variables).providers["lab"]
        return [report.state for report in balancer.health.keys.report(lab, variables)]

    lab = read(f'{LAB}key_pool = ["A"]', A="old").providers["lab"]
    balancer.health.keys.record_fault(lab, -1, "m", KeyFault.REFUSED)
    assert states(["B", "A", "C"], A="old", B="other") == ["ready", "set aside", "not set"]
    assert states(["A"], A="new") == ["ready"]


def test_a_pool_serves_the_numbered_addresses_that_have_no_key_of_their_own(read):
    config = '[providers.azure-openai]\nkey_pool = ["A", "B"]'
    variables = {"A": "a", "B": "b", "AZURE_OPENAI_API_KEY_2": "own", "AZURE_OPENAI_API_KEY": "unused"}
    azure = read(config, **AZURE, **variables).providers["azure-openai"]
    assert [azure.endpoints[slot].api_key for slot in azure.slots_for("m")] == ["a", "b", "own", "a", "b"]
    assert azure.endpoint_names[3] == "AZURE_OPENAI_ENDPOINT_3 A"


def test_the_table_of_loads_is_bounded(read, monkeypatch):
    monkeypatch.setattr(load, "MAX_TRACKED_ENTRIES", 2)
    loads = Load()
    oldest, *others = (Target(read().providers["lab"], model) for model in "abc")
    loads.of(oldest).tried_at = 1
    for target in others:
        loads.of(target)
    assert loads.of(oldest).tried_at != 1


@pytest.mark.parametrize(
    ("alias", "problem"),
    [
        (
            'p = { models = ["lab:a"], strategy = "roundrobin" }',
            "aliases.p.strategy: Unknown strategy 'roundrobin'. Did",
        ),
        ('p = { models = ["lab:a"], wieghts = [1] }', "aliases.p.wieghts: Unknown key. Did you mean"),
        ('p = { strategy = "fastest" }', "aliases.p.models: A pool needs a list of models"),
        ('p = { models = "lab:a" }', "aliases.p.models: Expected `array`"),
        ("p = { models = [] }", "aliases.p: An alias needs at least one model"),
        ('p = { models = ["lab:a", "lab:b"], weights = [1] }', "one weight for each model: 2, and not 1"),
        ('p = { models = ["lab:a"], weights = [0] }', "aliases.p.weights: Expected `float` > 0"),
        ('p = { models = ["lab:a"], weights = [nan] }', "aliases.p.weights: Expected `float`"),
        ('p = { models = ["lab:a"], weights = [inf] }', "aliases.p.weights: Expected `float` <="),
        ('p = { models = ["lab:a"], strategy = "cheapest", weights = [1] }', "'cheapest' takes no weights"),
        ('p = { models = ["lba:a"] }', "'lba:a' is neither an alias nor prefix:model"),
        ('p = { models = ["q"] }\nq = ["p"]', "It leads back to itself: p -> q -> p"),
        ('gpt-4.1 = "lab:a"', "put the name in quotes"),
    ],
)
def test_a_mistake_in_a_pool_is_named(read, alias, problem):
    with pytest.raises(ConfigError) as raised:
        read(f"{LAB}[aliases]\n{alias}")
    assert problem in str(raised.value)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (f'{LAB}key_pool = "A"', "Expected `array`"),
        (f'{LAB}key_pool = ["A", "A"]', "names a variable twice"),
        (f'{LAB}key_pool = ["sk-pasted"]', "Expected `str` matching"),
        (f'{LAB}key_pool = ["gsk_pasted7Qm2Xv9Lr4Tz8Wc3Nb6Hd1"]', "looks like a key"),
        ('[providers.local]\nkey_pool = ["A"]', "there are no keys to pool"),
    ],
)
def test_a_mistake_in_a_key_pool_is_named_and_no_key_is_quoted(read, row, problem):
    with pytest.raises(ConfigError, match="key_pool") as raised:
        read(row)
    assert problem in str(raised.value)
    assert "pasted" not in str(raised.value)
