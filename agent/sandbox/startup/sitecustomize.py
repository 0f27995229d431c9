"""This module lets `multiprocessing` work under Landlock, where /dev/shm is closed.

The C library keeps named semaphores and shared memory in /dev/shm. Landlock can open that folder only as a whole,
with every other program's memory in it. This module keeps both in the sandbox's own scratch folder instead.

The sandbox puts this folder on PYTHONPATH, so any Python that the command starts runs this file first. It therefore
imports nothing of Hobgate's, and must run on versions of Python that are older than Hobgate's own.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

_SEMAPHORE_BYTES = 32  # The size of glibc's sem_t on 64-bit machines.


def _get_backing_path(name: str) -> str:
    """Return the file in the scratch folder that stands in for a named semaphore or piece of shared memory."""
    return f"{os.environ['HOBGATE_SHARED_MEMORY']}/shm.{name.lstrip('/')}"


def _shm_open(path: str, flags: int, mode: int = 0o600) -> int:
    return os.open(_get_backing_path(path), flags, mode)


def _remove_backing_file(name: str) -> None:
    os.unlink(_get_backing_path(name))  # noqa: PTH108  (importing pathlib would slow every start)


def _move_shared_memory() -> None:
    """Make `multiprocessing.shared_memory` use files in the scratch folder."""
    vars(import_module("_posixshmem")).update(shm_open=_shm_open, shm_unlink=_remove_backing_file)


def _report_dev_shm_as_full() -> None:
    """Make /dev/shm look full, since only then do `multiprocessing.Value` and `Array` use the temporary folder."""
    real_statvfs = os.statvfs

    def statvfs(path: str) -> os.statvfs_result:
        return os.statvfs_result((0,) * 10) if path == "/dev/shm" else real_statvfs(path)

    vars(os).update(statvfs=statvfs)


def _move_semaphores() -> None:
    """Make the locks and semaphores of `multiprocessing` use files in the scratch folder."""
    # Python ends each semaphore with sem_close. glibc ignores one that it did not open, but musl crashes.
    if not os.confstr("CS_GNU_LIBC_VERSION"):
        return
    native = import_module("_multiprocessing")

    class SemLock(native.SemLock):  # type: ignore[name-defined,misc]
        """This class keeps a process-shared semaphore in a mapped file, which Python's own class then operates."""

        name: str | None = None

        def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> SemLock:
            import ctypes

            with open(_get_backing_path(name), "xb") as file:  # noqa: PTH123
                file.truncate(_SEMAPHORE_BYTES)
            lock = cls._rebuild(0, kind, maxvalue, name)
            if unlink:
                _remove_backing_file(name)
                lock.name = None
            libc = ctypes.CDLL(None, use_errno=True)
            if libc.sem_init(ctypes.c_void_p(lock.handle), 1, value) != 0:
                raise OSError(ctypes.get_errno(), "The semaphore cannot be created.")
            return lock

        @classmethod
        def _rebuild(cls, handle: int, kind: int, maxvalue: int, name: str) -> SemLock:
            import ctypes
            import mmap

            with open(_get_backing_path(name), "r+b") as file:  # noqa: PTH123
                memory = mmap.mmap(file.fileno(), _SEMAPHORE_BYTES)
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            # Given no name, Python's class uses the address as it is and opens nothing.
            lock: SemLock = super()._rebuild(address, kind, maxvalue, None)
            lock.name = name
            lock.memory = memory
            return lock

    vars(native).update(SemLock=SemLock, sem_unlink=_remove_backing_file)


def _start_workers_by_forking() -> None:
    """Keep `fork` as the default. From Python 3.14 it is a fork server, whose socket the sandbox would refuse."""
    if sys.version_info >= (3, 14):
        contexts = import_module("multiprocessing.context")
        # `set_start_method` would make the program's own call of it fail.
        contexts._default_context._default_context = contexts.ForkContext()


def _run_shadowed_module() -> None:
    """Run the interpreter's own `sitecustomize`, which this one hides."""
    own_folder = __file__.rpartition("/")[0]
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != own_folder])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    for step in (_move_shared_memory, _report_dev_shm_as_full, _move_semaphores, _start_workers_by_forking):
        with suppress(ImportError, OSError, ValueError):  # This Python was built without the feature, or on musl.
            step()
    _run_shadowed_module()
