"""Runs `hobgate` with constants changed, and with a way to ask which large objects only a collector would free."""

import gc
import json
import os
import pkgutil
import threading
import time
from pathlib import Path
from types import FrameType

from tests.support import gateway
from tests.support.needs import eventually

LARGE_BYTES = 100_000


def start_instrumented(folder, *flags, config, env=None, constants=None, collects=True):
    """`constants` has values by names such as `gateway.server.connections:MAX_HEAD_SECONDS`."""
    orders = json.dumps({"constants": constants or {}, "collects": collects})
    env = {**(env or {}), "INSTRUMENTS": orders}
    return gateway.Gateway(folder, *flags, config=config, env=env, main=f"{__name__}:main")


def large_garbage(server):
    """Describes the unreachable cycles that hold a large string, and then frees them. Empty if there are none."""
    answer = server.folder / "garbage.json"
    (server.folder / "garbage.asked").touch()
    eventually(answer.exists)
    found = json.loads(answer.read_text())
    answer.unlink()
    return found


def _large_objects(holders):
    """The collector does not list a dictionary or a tuple of plain values, so this looks inside them."""
    for held in gc.get_referents(*holders):
        if isinstance(held, str | bytes | bytearray):
            if len(held) >= LARGE_BYTES:
                yield held
        elif not gc.is_tracked(held):
            yield from _large_objects([held])


def _describe(garbage):
    if not any(_large_objects(garbage)):
        return []
    frames = {one.f_code.co_qualname for one in garbage if isinstance(one, FrameType)}
    return sorted(frames) + sorted({type(one).__name__ for one in garbage})


def _answer_questions(collect):
    question, draft = Path("garbage.asked"), Path("garbage.draft")
    while True:
        time.sleep(0.02)
        if question.exists():
            question.unlink()
            gc.set_debug(gc.DEBUG_SAVEALL)
            collect()
            gc.set_debug(0)
            draft.write_text(json.dumps(_describe(gc.garbage)))
            gc.garbage.clear()
            collect()
            draft.rename("garbage.json")


def main():
    from gateway.cli import main as hobgate

    orders = json.loads(os.environ["INSTRUMENTS"])
    for name, value in orders["constants"].items():
        module, _, constant = name.partition(":")
        assert hasattr(pkgutil.resolve_name(module), constant), name
        setattr(pkgutil.resolve_name(module), constant, value)
    if not orders["collects"]:
        threading.Thread(target=_answer_questions, args=[gc.collect], daemon=True).start()
        gc.disable()
        gc.collect = lambda: 0
    hobgate()
