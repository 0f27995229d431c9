import pytest

from tests.gateway.privacy.values import SETTINGS
from tests.support.gateway import Gateway
from tests.support.rows import every_row


@pytest.fixture(scope="session")
def hiding(tmp_path_factory, session_provider):
    """One server that hides every kind but names, with every row faked."""
    config, env = every_row(session_provider.url)
    server = Gateway(tmp_path_factory.mktemp("hiding"), "--allow-remote", config=SETTINGS + config, env=env)
    yield server
    server.stop()
