"""Every reply has a request id."""


def test_request_ids(gateway):
    ids = [gateway.http.get("/health", headers={"x-request-id": given}) for given in ("mine-1", "not plain", "")]
    mine, *made = (response.headers["x-request-id"] for response in ids)
    assert mine == "mine-1"
    assert len({name for name in made if name.startswith("req_")}) == 2
