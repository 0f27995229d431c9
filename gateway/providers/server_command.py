"""This module turns a row's `command`, `env` and `cwd` into what its server is started with."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from adapters import processes
from adapters.errors import ErrorCode, GatewayError
from agent.mcp.servers import expand_variables
from gateway.providers.row import PORT_PLACEHOLDER, ProviderRow
from gateway.providers.server_programs import read_model_names, read_options

_INHERITED_VARIABLES = {
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_HOME", "CUDA_PATH"),
    *("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION", "ROCM_PATH"),
    *("GGML_VK_VISIBLE_DEVICES", "ONEAPI_DEVICE_SELECTOR", "OMP_NUM_THREADS"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "LLAMA_CACHE", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "USER", "LOGNAME", "USERNAME"),
}
"""A server gets these variables besides the system's. They choose devices and folders, and none holds a key."""
_SECRET_OPTION = re.compile(r"--?(?:.*[-_])?(?:key|token|secret|password)")


class ServerCommand:
    """This class holds the arguments, the environment and the working folder of one provider's server."""

    def __init__(self, prefix: str, row: ProviderRow, variables: Mapping[str, str], config_folder: Path) -> None:
        self._table_name = f"[providers.{prefix}]"
        self._words = [_expand_home(word) for word in row.command]
        self.folder = config_folder / _expand_home(row.cwd)
        self.models = row.models or read_model_names(row.command)
        """These names are listed for the provider, whether or not its server runs."""
        self.own_variables: dict[str, str] = {}
        """This holds the row's `env`, with the variables that it refers to filled in."""
        self.problem: str | None = None
        """This says why the row's `env` cannot be filled in."""
        for name, value in row.env.items():
            try:
                self.own_variables[name] = expand_variables(_expand_home(value), variables)
            except ValueError as error:
                self.problem = f"`env` in {self._table_name} cannot be filled in: {error}. Set it, and reload Hobgate."
        # `variables` leaves out what is empty, but an empty CUDA_VISIBLE_DEVICES hides every GPU.
        self._inherited_variables = processes.child_environment({**os.environ, **variables}, _INHERITED_VARIABLES)
        self.digest = hashlib.sha256(ascii((self._words, self.own_variables, str(self.folder))).encode()).hexdigest()
        """This changes whenever the command may load another model."""

    def find_program(self) -> str:
        """Return the whole path of the program, or raise `GatewayError`. This reads the disk."""
        if not self.folder.is_dir():
            message = f"{self.folder} is not a folder. Correct `cwd` in {self._table_name}."
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, message)
        name = self._words[0]
        problem = f"The program '{name}' is not on PATH. Install it, or give its whole path"
        if Path(name).name != name:
            name = str(self.folder / name)
            problem = f"{name} is not a program that can be run. Correct its path"
        program = processes.find_program(name, self._inherited_variables | self.own_variables)
        if not program:
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, f"{problem} in `command` of {self._table_name}.")
        return program

    def find_secrets(self) -> Iterator[str]:
        """Yield the values of options such as `--api-key`, since a server may print its arguments."""
        for option, value in read_options(self._words):
            if _SECRET_OPTION.fullmatch(option):
                yield from value.split(",")  # llama-server takes a list of keys.

    def arguments_for(self, port: str) -> list[str]:
        """Return the arguments that follow the program."""
        return [word.replace(PORT_PLACEHOLDER, port) for word in self._words[1:]]

    def environment_for(self, port: str) -> dict[str, str]:
        """Return the server's whole environment."""
        own_variables = {name: value.replace(PORT_PLACEHOLDER, port) for name, value in self.own_variables.items()}
        # A Python server that crashed would otherwise take its last output with it.
        return self._inherited_variables | {"PYTHONUNBUFFERED": "1"} | own_variables


def _expand_home(text: str) -> str:
    """Expand a leading `~/`, as a shell would. Other texts that begin with a tilde may be no paths."""
    if text == "~" or text.startswith(("~/", "~\\")):
        return os.path.expanduser(text)  # noqa: PTH111 (`Path` would rewrite the rest of the text.)
    return text
