"""The body of `POST /local/models`. Downloads themselves are tested with the local adapter."""

import pytest

from tests.support.openai_wire import error_of


@pytest.mark.parametrize("fields", [{}, {"force": True}, {"force": None}, {"unknown_field": 1}])
def test_nulls_and_unknown_fields_are_accepted(gateway, fields):
    response = gateway.http.post("/local/models", json={"name": "no-such-model", **fields})
    assert error_of(response) == (404, "unavailable_model")


@pytest.mark.parametrize(
    ("body", "param"),
    [({}, "name"), ({"name": None}, "name"), ({"name": 1}, "name"), ({"name": "x", "force": 1}, "force"), ([], None)],
)
def test_a_mistake_names_its_field(gateway, body, param):
    response = gateway.http.post("/local/models", json=body)
    assert error_of(response) == (400, "invalid_input")
    assert response.json()["error"]["param"] == param
