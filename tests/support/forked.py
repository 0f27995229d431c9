"""Starts `hobgate` as a fork of a process that has done the imports, which are most of a short test's time."""

import multiprocessing
import os
import pkgutil
import subprocess
import sys

IS_POSSIBLE = sys.platform == "linux"
_PRELOADED = ["tests.support.guard.sitecustomize", __name__, "tests.support.preload"]


class Forked:
    """Like `subprocess.Popen`. `main` names a function, as an entry point does, and the three streams are paths."""

    def __init__(self, main, arguments, env, cwd, *streams):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        self.args = arguments
        self._process = context.Process(target=_become_hobgate, args=(main, arguments, env, cwd, *streams))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()


def _become_hobgate(main, arguments, env, cwd, *streams):
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT if number else os.O_RDONLY), number)
    sys.stdin = open(0, encoding="utf-8")  # noqa: SIM115
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.path[:0] = env["PYTHONPATH"].split(os.pathsep)
    sys.argv = ["hobgate", *arguments]
    pkgutil.resolve_name(main)()
