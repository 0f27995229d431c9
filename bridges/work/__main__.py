"""python -P __main__.py EXCHANGE CACHE: makes the call in EXCHANGE/request.json, and writes reply.json beside it."""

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
    module, name = request["function"].split(":")
    warnings.simplefilter("ignore")
    try:
        reply = {"result": getattr(import_module(f"bridges.work.{module}"), name)(**request["arguments"])}
    except WorkError as problem:
        reply = {"failure": problem.failure, "message": str(problem), "fix": problem.fix}
    Path(exchange, "reply.json").write_text(json.dumps(reply, default=str))
    sys.stdout.flush()
    os._exit(0)  # Tearing pandas down would take longer than most calls.


def _prepare_imports(cache: Path) -> None:
    # The sandbox shows this package, but not the checkout around it.
    spec = util.spec_from_file_location("bridges", Path(__file__).parents[1] / "__init__.py")
    assert spec
    sys.modules["bridges"] = util.module_from_spec(spec)
    # uv installs no bytecode, and the sandbox keeps it from being written. Nothing imports this module.
    numpy = util.find_spec("numpy")
    if numpy and numpy.origin and not Path(util.cache_from_source(Path(numpy.origin).with_name("matlib.py"))).exists():
        sys.pycache_prefix = str(cache / "bytecode")
    if os.access(cache, os.W_OK):
        os.environ["MPLCONFIGDIR"] = str(cache / "matplotlib")


if __name__ == "__main__":
    main(*sys.argv[1:])
