"""This package runs a function in a worker process, under limits of time and memory.

Use it wherever the cost of some work is for a client, a model or a file to choose: a pattern, a schema, a parser. A
thread will not do, because it cannot be stopped and a regular expression holds the interpreter's lock.

The function must be free of side effects, since it may be run again, and its module must be quick to import.

On Linux the kernel enforces both limits. The server watches the memory on macOS, and both limits on Windows. Neither of
those has been run on its system.
"""

from adapters.limited.queues import LimitExceeded, run_limited, run_limited_blocking

__all__ = ["LimitExceeded", "run_limited", "run_limited_blocking"]
