"""The pins, the installed command, and as much of the image as can be checked with no Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gateway.providers.row import ProviderRow
from tests.support.gateway import NOWHERE, environment, run_command
from tests.support.needs import ROOT
from tests.support.sdk import complete


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


PROJECT = tomllib.loads(read("pyproject.toml"))
ROWS = msgspec.toml.decode(read("gateway/providers/rows.toml"), type=dict[str, ProviderRow]).values()
PINS = [Requirement(line) for line in read("constraints.txt").splitlines() if not line.startswith("#")]
SERVICE = yaml.safe_load(read("compose.yaml"))["services"]["hobgate"]


def machine(system, processor, python, version="10.0.26100"):
    """The markers that an installer sees."""
    return {
        "sys_platform": system,
        "platform_machine": processor,
        "platform_version": version,
        "python_version": python,
        "python_full_version": f"{python}.9",
    }


def mac(processor, darwin, python):
    return machine("darwin", processor, python, f"Darwin Kernel Version {darwin}.6.0: Mon Jul 22 21:13:04 PDT 2024")


def applying(requirements, markers):
    return [one for one in requirements if not one.marker or one.marker.evaluate(markers)]


def declared():
    project = PROJECT["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values(), PROJECT["dependency-groups"]["dev"]]
    return [Requirement(line) for lines in lists for line in lines if not line.startswith("hobgate[")]


PYTHONS = ("3.11", "3.12", "3.13", "3.14")
COMPLETE_MACHINES = [
    *(machine("linux", processor, python) for processor in ("x86_64", "aarch64") for python in PYTHONS),
    *(machine("win32", "AMD64", python) for python in PYTHONS),
    *(mac("arm64", darwin, python) for darwin in (23, 25) for python in PYTHONS),
]
OLDER_MACS = [("x86_64", 22), ("x86_64", 24), ("arm64", 22)]
OTHER_MACHINES = [
    *(machine("win32", "ARM64", python) for python in PYTHONS),
    *(mac(processor, darwin, python) for processor, darwin in OLDER_MACS for python in PYTHONS),
]


def test_every_dependency_has_an_exact_pin_within_its_range():
    assert all(re.fullmatch(r"==[\w.]+", str(pin.specifier)) for pin in PINS)
    for markers in COMPLETE_MACHINES + OTHER_MACHINES:
        versions = {pin.name: str(pin.specifier)[2:] for pin in applying(PINS, markers)}
        for wanted in applying(declared(), markers):
            version = versions.get(canonicalize_name(wanted.name))
            assert version, f"{wanted} has no pin: run `python .ci/pin.py`"
            assert version in wanted.specifier, f"the pin is outside {wanted}"


def test_uv_run_takes_the_pinned_versions():
    copies = [Requirement(line) for line in PROJECT["tool"]["uv"]["constraint-dependencies"]]
    assert copies == PINS, "pyproject.toml differs from constraints.txt: run `python .ci/pin.py`"


def test_uv_may_choose_only_a_python_that_onnx_runtime_is_built_for():
    admitted = SpecifierSet(PROJECT["project"]["requires-python"]).filter(f"3.{minor}" for minor in range(8, 30))
    assert tuple(admitted) == PYTHONS


def test_a_platform_that_has_every_wheel_gets_every_dependency():
    # Windows has never had uvloop, and Python 3.14 has zstd of its own.
    everything = {wanted.name for wanted in declared()} - {"uvloop", "backports-zstd"}
    for markers in COMPLETE_MACHINES:
        chosen = applying(declared(), markers)
        assert {wanted.name for wanted in chosen} >= everything
        assert all("1.23.2" not in wanted.specifier for wanted in chosen if wanted.name == "onnxruntime")
        assert "psycopg-binary" in {pin.name for pin in applying(PINS, markers)}


@pytest.mark.parametrize(("processor", "darwin"), OLDER_MACS)
def test_an_older_mac_gets_the_last_runtime_that_was_built_for_it(processor, darwin):
    def runtimes(python):
        pins = applying(PINS, mac(processor, darwin, python))
        return [str(pin.specifier) for pin in pins if pin.name == "onnxruntime"]

    assert runtimes("3.13") == ["==1.23.2"]
    assert runtimes("3.14") == []


def test_nothing_pulls_torch():
    assert "torch" not in {pin.name for pin in PINS}


@pytest.mark.timeout(2000)  # The first run downloads the model.
def test_the_installed_command_serves_the_real_model(start_gateway, models_dir, monkeypatch):
    """`.ci/run` repeats this with TEST_INSTALLATION naming an environment that holds only the wheel."""
    installation = Path(os.environ.get("TEST_INSTALLATION", sys.prefix))
    command = shutil.which("hobgate", path=installation / ("Scripts" if os.name == "nt" else "bin"))
    assert command, f"{installation} has no hobgate command"
    monkeypatch.setattr("tests.support.gateway.HOBGATE", [command])
    server = start_gateway(env={"HOBGATE_MODELS_DIR": models_dir})
    assert server.process.args[0] == command
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    reply = complete(server, "default", stream=True, messages=messages)
    assert "Paris" in reply.choices[0].message.content
    assert "/v1/chat/completions" in server.http.get("/openapi.json").json()["paths"]
    assert all(server.http.get(path).is_success for path in ("/", "/console/app.js", "/console/vendor/LICENSES.txt"))


def test_the_image_is_given_all_that_the_wheel_is_built_from():
    kept = {line[1:] for line in read(".dockerignore").splitlines() if line.startswith("!")}
    packages = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert kept >= {*packages, PROJECT["project"]["readme"], *PROJECT["project"]["license-files"]}


def test_the_image_has_git_for_installing_skills():
    final_stage = read("Dockerfile").rpartition("\nFROM ")[2]
    assert re.search(r"apt-get install .*\bgit\b", final_stage)


def test_the_image_can_run_as_the_owner_of_a_mounted_workspace():
    wanted = {"UID": "${HOBGATE_DOCKER_UID:-10001}", "GID": "${HOBGATE_DOCKER_GID:-10001}"}
    assert SERVICE["build"]["args"] == wanted
    final_stage = read("Dockerfile").rpartition("\nFROM ")[2]
    assert re.findall(r"^(?:ARG|USER) (.*)", final_stage, re.MULTILINE) == ["UID=10001", "GID=10001", "${UID}:${GID}"]


def test_the_image_does_not_start_without_a_key(tmp_path):
    variables = dict(re.findall(r"^(?:ENV| +) (HOBGATE_\w+)=(\S+)", read("Dockerfile"), re.MULTILINE))
    variables |= {"HOBGATE_PORT": "0", "HOBGATE_HOME": tmp_path, "HOBGATE_MODELS_DIR": tmp_path}
    result = run_command(tmp_path, "serve", "--no-pull", env=variables)
    assert result.returncode == 2
    assert "HOBGATE_API_KEY" in result.stderr


def test_the_health_check_needs_no_key_and_fails_with_no_server(start_gateway, tmp_path):
    _, *arguments = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", read("Dockerfile"), re.MULTILINE)[1])

    def check(url):
        env = environment(tmp_path, {"HOBGATE_PORT": url.rpartition(":")[2], "http_proxy": NOWHERE})
        return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, timeout=30).returncode

    assert check(start_gateway(env={"HOBGATE_API_KEY": "a-key-for-this-test"}).url) == 0
    assert check(NOWHERE) == 1


def test_compose_publishes_on_loopback_and_leaves_the_gate_shut():
    assert [port.partition(":")[0] for port in SERVICE["ports"]] == ["127.0.0.1"]
    assert SERVICE["environment"]["HOBGATE_ALLOW_REMOTE"] is None
    assert SERVICE["environment"]["PROMPTEVAL_ALLOW_REMOTE"] is None


def variables_to_pass(row):
    """All that a row reads, but an address that has a default: compose.yaml points those at the host."""
    names = [*row.key_variables, *([] if row.base_url or not row.base_url_env else [row.base_url_env])]
    slots = {0, 1, 2, 3, *row.slots.values()} if row.numbered else ()
    numbered = [f"{name}_{slot}" for name in names for slot in slots]
    return filter(None, [*names, *numbered, *row.listed_if_set, row.api_version_env, row.timeout_env])


def test_compose_passes_every_provider_variable_through():
    wanted = {name for row in ROWS for name in variables_to_pass(row)} | {"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}
    passed = {name for name, value in SERVICE["environment"].items() if value is None}
    assert wanted - passed == set()


def test_compose_finds_local_servers_on_the_host_whatever_their_own_variables_say():
    for row in ROWS:
        if "127.0.0.1" in row.base_url:
            name, on_host = row.base_url_env, row.base_url.replace("127.0.0.1", "host.docker.internal")
            assert SERVICE["environment"][name] == f"${{HOBGATE_DOCKER_{name}:-{on_host}}}"
