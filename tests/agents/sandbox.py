"""Calls functions in a process that has loopback only, an empty environment, and one folder to write in.

The real agents run nowhere else. Hobgate and the fake providers run in there with them.
"""

import pickle
import subprocess
import sys
import traceback

from tests.support.needs import ROOT


class Sandbox:
    def __init__(self, bwrap, folder, programs, readable=()):
        variables = {"HOME": folder, "TMPDIR": folder, "PATH": f"{programs}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        command = [
            *(bwrap, "--unshare-all", "--die-with-parent", "--new-session", "--clearenv"),
            # Some agents behave differently for root, whom few users are.
            *("--unshare-user", "--uid", "1000", "--gid", "1000"),
            *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--tmpfs", "/tmp"),
        ]
        # Codex's own sandbox must write to /tmp. What the new one would hide is mounted again.
        for needed in (ROOT, sys.prefix, sys.base_prefix, programs.parent, *readable):
            command += ["--ro-bind-try", needed, needed]
        command += ["--bind", folder, folder]
        for name, value in variables.items():
            command += ["--setenv", name, value]
        command += ["--chdir", ROOT, sys.executable, "-m", __spec__.name]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(self, function, *arguments, **options):
        pickle.dump((function, arguments, options), self._process.stdin)
        self._process.stdin.flush()
        result, failure = pickle.load(self._process.stdout)
        assert failure is None, failure
        return result

    def stop(self):
        self._process.kill()  # Every process in the sandbox ends with it.
        self._process.communicate()


def serve(calls, results):
    while calls.peek():
        function, arguments, options = pickle.load(calls)
        try:
            outcome = (function(*arguments, **options), None)
        except Exception:
            outcome = (None, traceback.format_exc())
        pickle.dump(outcome, results)
        results.flush()


if __name__ == "__main__":
    serve(sys.stdin.buffer, sys.stdout.buffer)
