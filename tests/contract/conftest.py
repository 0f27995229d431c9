import importlib
import pkgutil

import pytest

from tests.contract import wires


@pytest.fixture(params=[module.name for module in pkgutil.iter_modules(wires.__path__)])
def wire(request):
    return importlib.import_module(f"{wires.__name__}.{request.param}").WIRE


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param
