"""This program makes one call: `python -P __main__.py EXCHANGE CACHE`.

It reads the function's name and arguments from EXCHANGE/request.json, and writes EXCHANGE/reply.json.
"""

import json
import os
import sys
import warnings
from importlib import import_module, util
from pathlib import Path


def main(exchange: str, cache: str) -> None:
    _prepare_imports(Path(cache))
    from bridges.work import WorkError

    request = json.loads(Path(exchange, "request.json").read_bytes())
    module_name, function_name = request["function"].split(":")
    warnings.simplefilter("ignore")
    try:
        function = getattr(import_module(f"bridges.work.{module_name}"), function_name)
        reply = {"result": function(**request["arguments"])}
    except WorkError as error:
        reply = {"failure": error.failure, "message": str(error), "fix": error.fix}
    Path(exchange, "reply.json").write_text(json.dumps(reply, default=str))
    sys.stdout.flush()
    os._exit(0)  # Tearing pandas down would take longer than most calls.


def _prepare_imports(cache: Path) -> None:
    """Make `bridges` importable in the sandbox, and give Python and Matplotlib a folder for their caches."""
    # The sandbox shows this package, but not the checkout around it.
    spec = util.spec_from_file_location("bridges", Path(__file__).parents[1] / "__init__.py")
    assert spec
    sys.modules["bridges"] = util.module_from_spec(spec)
    if _lacks_installed_bytecode():
        sys.pycache_prefix = str(cache / "bytecode")
    if os.access(cache, os.W_OK):
        os.environ["MPLCONFIGDIR"] = str(cache / "matplotlib")


def _lacks_installed_bytecode() -> bool:
    """Return whether the packages were installed without bytecode, as uv does. The sandbox cannot add it there."""
    numpy = util.find_spec("numpy")
    if not (numpy and numpy.origin):
        return False
    # Nothing imports numpy.matlib, so only an installer would have compiled it.
    return not Path(util.cache_from_source(Path(numpy.origin).with_name("matlib.py"))).exists()


if __name__ == "__main__":
    main(*sys.argv[1:])
