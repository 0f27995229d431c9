import json
import shlex
import subprocess
import sys

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.contract.wires.converse import WIRE, block_frames, converse, frame, frames
from tests.support.openai_wire import error_of, events_of, message_of
from tests.support.recorded import exchange
from tests.support.rows import KEYS
from tests.support.tool_loop import TOOLS, history, two_turns

HI = [{"text": "Hi"}]
ARN = "arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/redacted0000"


def assert_signed(asked, url, credentials, region):
    """As AWS would check it: from the bytes that arrived."""
    signed_names = asked.headers["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
    request = AWSRequest(asked.method, url + asked.path, {n: asked.headers[n] for n in signed_names}, asked.body)
    request.context["timestamp"] = asked.headers["x-amz-date"]
    auth = SigV4Auth(credentials, "bedrock", region)
    signature = auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)
    assert asked.headers["authorization"].endswith(f"Signature={signature}")


def test_requests_are_signed_with_credentials_from_the_env_file(start_every_row, provider, tmp_path):
    (tmp_path / "keys.env").write_text("AWS_ACCESS_KEY_ID=AKID\nAWS_SECRET_ACCESS_KEY=secret\nAWS_SESSION_TOKEN=token")
    gateway = start_every_row(only="bedrock", AWS_BEDROCK_API_KEY=None, HOBGATE_ENV_FILE=tmp_path / "keys.env")
    provider.answer(converse(HI, False))
    provider.listing = WIRE.listing(list("abcd"))
    assert gateway.chat(f"bedrock:{ARN}").is_success
    assert provider.requests[0].path == exchange("bedrock", "text-arn-model").entry["path"]
    assert gateway.sdk.models.retrieve("bedrock:d")
    for asked in [*provider.requests, *(get for get in provider.gets if "authorization" in get.headers)]:
        assert_signed(asked, provider.url, Credentials("AKID", "secret", "token"), "us-east-1")


def test_a_profile_gives_the_region_and_its_helper_gets_no_key_of_ours(start_every_row, provider, tmp_path):
    found = {"Version": 1, "AccessKeyId": "AKID", "SecretAccessKey": "secret"}
    (tmp_path / "helper.py").write_text(
        f"import os\nopen('seen', 'w').write(str(dict(os.environ)))\nprint({json.dumps(found)!r})"
    )
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    command = join([sys.executable, str(tmp_path / "helper.py")])
    (tmp_path / "aws").write_text(f"[profile work]\nregion = eu-west-3\ncredential_process = {command}\n")
    variables = {"AWS_CONFIG_FILE": tmp_path / "aws", "AWS_PROFILE": "work", "AWS_REGION": None}
    gateway = start_every_row(AWS_BEDROCK_API_KEY=None, **variables)
    provider.answer(converse(HI, False))
    assert gateway.chat(WIRE.model).is_success
    assert_signed(provider.requests[0], provider.url, Credentials("AKID", "secret"), "eu-west-3")
    assert [key for key in KEYS.values() if key in (tmp_path / "seen").read_text()] == []


@pytest.mark.parametrize(
    ("variables", "expected", "words"),
    [
        ({"AWS_REGION": "us-east-1"}, (401, "permission_denied"), "No AWS credentials"),
        ({"AWS_PROFILE": "absent"}, (401, "permission_denied"), "absent"),
        ({"AWS_BEDROCK_API_KEY": "test-key"}, (404, "unavailable_model"), "AWS_REGION"),
    ],
)
def test_a_missing_setting_is_named(start_gateway, variables, expected, words):
    response = start_gateway("--allow-remote", env=variables).chat(WIRE.model)
    assert error_of(response) == expected
    assert words in message_of(response)


def test_without_the_extra_the_install_command_is_given():
    code = "import sys; sys.modules['botocore'] = None; import adapters.bedrock"
    assert (
        "uv sync --extra bedrock" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize("stream", [False, True])
def test_signed_reasoning_goes_back_and_cache_points_are_set(gateway, provider, stream):
    """Reported fault 8."""
    blocks = [
        {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "sig"}}},
        {"reasoningContent": {"redactedContent": "aGlkZGVu"}},
        {"toolUse": {"toolUseId": "use_1", "name": "f", "input": {"n": 1}}},
    ]
    provider.answer(converse(blocks, stream, "tool_use"), converse(HI, stream))
    two_turns(gateway, "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0", stream, reasoning_effort="low")
    WIRE.hear(provider.requests[-1])
    opening, calls, results = (turn["content"] for turn in provider.sent["messages"])
    assert (calls, provider.sent["additionalModelRequestFields"]["thinking"]["budget_tokens"]) == (blocks, 2048)
    assert all("cachePoint" in place[-1] for place in (provider.sent["toolConfig"]["tools"], opening, results))


@pytest.mark.parametrize("fields", [{}, {"tools": TOOLS, "tool_choice": "none"}])
def test_with_no_tool_to_offer_earlier_calls_become_text(gateway, provider, fields):
    """Reported fault 4."""
    provider.answer(converse(HI, False))
    gateway.chat(WIRE.model, messages=history(("a", "f", '{"n": 7}')), **fields)
    heard = WIRE.hear(provider.requests[-1])
    assert "toolConfig" not in provider.sent
    assert '{"n": 7}' in heard.texts[1][1] and heard.texts[-1] == ("user", "from f")


@pytest.mark.parametrize(
    ("model", "temperature", "sampling", "reasoning", "dropped"),
    [
        ("amazon.nova-lite-v1:0", 0, {"temperature": 0, "topP": 0.9}, None, "reasoning_effort"),
        ("openai.gpt-oss-120b-1:0", 1.5, {"topP": 0.9}, {"reasoning_effort": "high"}, "temperature"),
        ("us.xai.grok-4.6", 1, None, {"reasoning": {"effort": "high"}}, "temperature, top_p"),
    ],
)
def test_other_models_get_only_what_they_take(gateway, provider, model, temperature, sampling, reasoning, dropped):
    provider.answer(converse(HI, False))
    response = gateway.chat(f"bedrock:{model}", temperature=temperature, top_p=0.9, reasoning_effort="high")
    assert (provider.sent.get("inferenceConfig"), provider.sent.get("additionalModelRequestFields")) == (
        sampling,
        reasoning,
    )
    assert (response.headers.get("x-hobgate-dropped"), b"cachePoint" in provider.requests[0].body) == (dropped, False)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("throttlingException", (429, "rate_limited")), ("validationException", (400, "invalid_input"))],
)
def test_an_exception_frame_before_any_output_is_a_status(gateway, provider, kind, expected):
    provider.answer(frames(frame("messageStart", role="assistant"), frame(kind, "exception", message="No")))
    assert error_of(gateway.chat(WIRE.model, stream=True)) == expected


def test_a_frame_that_fails_its_checksum_is_an_error(gateway, provider):
    damaged = frame("contentBlockDelta", delta={"text": "there"}).replace(b"there", b"where")
    provider.answer(frames(*block_frames(0, HI[0]), 0.05, damaged, frame("messageStop", stopReason="end_turn")))
    assert events_of(gateway.chat(WIRE.model, stream=True))[-1]["error"]["code"] == "parse_error"
