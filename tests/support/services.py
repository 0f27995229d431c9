"""Real PostgreSQL and Valkey servers on loopback, which a test can kill and start again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import redis

from tests.support.needs import eventually, require, require_module

PASSWORD = "never-in-a-log"


class _Service:
    def __init__(self, *programs):
        for name in programs:
            require(shutil.which(name), f"needs {name} on PATH")
        self._folder = Path(tempfile.mkdtemp(prefix="hobgate-test-"))
        self._numbers = count()
        self._options = {"cwd": self._folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]

    def start(self):
        def answers():
            with suppress(self._error):
                return self._ping()

        if not self._process or self._process.poll() is not None:
            self._process = subprocess.Popen(self._command(), **self._options)
            eventually(answers, 60)
        return self

    def crash(self):
        self._process.send_signal(self.CRASH)
        self._process.wait(30)

    def remove(self):
        self.crash()
        shutil.rmtree(self._folder, ignore_errors=True)


class Postgres(_Service):
    CRASH = getattr(signal, "SIGQUIT", signal.SIGTERM)  # Ends its children too, and leaves the log to be replayed.

    def __init__(self):
        self._psycopg = require_module("psycopg")
        self._error = self._psycopg.Error
        super().__init__("initdb", "postgres")
        if hasattr(os, "geteuid") and os.geteuid() == 0:  # It refuses root.
            shutil.chown(self._folder, "nobody")
            self._options["user"] = "nobody"
        arguments = "-D data -U hobgate -A trust -E UTF8 --no-locale --no-sync"
        subprocess.run(["initdb", *arguments.split()], check=True, timeout=120, **self._options)

    def new_database(self):
        with self._psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'test_{next(self._numbers)}')}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://hobgate:{PASSWORD}@127.0.0.1:{self._port}/{name}"

    def _command(self):
        return ["postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(self._port), "-k", ""]

    def _ping(self):
        with self._psycopg.connect(self._url("postgres")):
            return True


class Valkey(_Service):
    CRASH = getattr(signal, "SIGKILL", signal.SIGTERM)

    def __init__(self):
        self._error = redis.RedisError
        super().__init__("valkey-server")

    def new_database(self):
        return f"redis://:{PASSWORD}@127.0.0.1:{self._port}/{next(self._numbers)}"

    def _command(self):
        settings = f"--bind 127.0.0.1 --port {self._port} --appendonly yes --databases 256 --requirepass {PASSWORD}"
        return ["valkey-server", *settings.split()]

    def _ping(self):
        with redis.Redis(port=self._port, host="127.0.0.1", password=PASSWORD, retry=None) as client:
            return client.ping()
