"""This program is the limited worker. Run it as `python -P -m bridges.limited SECONDS [MODULE ...]`.

The worker imports the modules, and then answers each pickled call on its standard input with an `Outcome`.

Where there is `fork`, a child makes the calls, and the kernel ends that child when a call has used SECONDS of processor
time. The next child is ready in milliseconds, since the imports are done. On Windows the server ends the worker.
"""

import faulthandler
import gc
import os
import pickle
import signal
import sys
import warnings
from contextlib import suppress
from importlib import import_module

from bridges.limited.messages import MAX_ELAPSED_SECONDS, MAX_MEMORY_BYTES, Outcome, read_message, write_message


def main(seconds: str, *modules: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    for module in modules:
        import_module(module)
    gc.freeze()  # A child that scanned these objects would have to copy their pages.
    if sys.platform == "linux":  # Elsewhere this limit is not enforced, and the server watches the memory.
        import resource

        with suppress(ValueError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    _send(Outcome("ready"))
    if sys.platform == "win32":
        _serve(float(seconds))
    else:
        while os.fork() != 0:
            _, status = os.wait()
            if os.waitstatus_to_exitcode(status) != -signal.SIGPROF:
                return
            _send(Outcome("out of time"))
        _serve(float(seconds))


def _serve(seconds: float) -> None:
    while True:
        _send(_call(read_message(sys.stdin.buffer), seconds))


def _call(message: bytes, seconds: float) -> Outcome:
    """Make one pickled call within `seconds` of processor time, and return its outcome."""
    # This timer needs no lock of the interpreter's, so it also ends a call that has outlived its server.
    faulthandler.dump_traceback_later(MAX_ELAPSED_SECONDS, exit=True)
    try:
        function = pickle.loads(message)
        _end_after(seconds)
        return Outcome("returned", function())
    except MemoryError:
        return Outcome("out of memory")
    except Exception as error:
        return Outcome("raised", error)
    finally:
        _end_after(0)
        faulthandler.cancel_dump_traceback_later()


def _end_after(seconds: float) -> None:
    """End this process after `seconds` more of processor time. Zero stops the timer.

    SIGPROF has no handler here, so it ends the process even inside native code.
    """
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _send(outcome: Outcome) -> None:
    write_message(sys.stdout.buffer, pickle.dumps(outcome))


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        main(*sys.argv[1:])
    os._exit(0)
