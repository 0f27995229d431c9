"""A mask is the operator's, but the text that it is run on is the client's."""

import pytest

from tests.support.openai_wire import error_of, message_of, says

pytestmark = pytest.mark.timeout(60)


def test_a_mask_that_backtracks_fails_only_its_own_request(start_gateway, lab, provider, tmp_path):
    server = start_gateway("--record", tmp_path / "recordings", "--mask", "(a|aa)+$", config=lab)
    provider.answer(says("Hi"))
    response = server.chat("lab:m", "a" * 60 + "!")
    assert (error_of(response), "--mask" in message_of(response)) == ((400, "invalid_input"), True)
    assert server.chat("lab:m").status_code == 200


def test_a_recording_with_many_keys_taken_out_is_compared_within_limits(start_gateway, lab, provider, tmp_path):
    recorder = start_gateway("--record", tmp_path / "recordings", config=lab)
    provider.answer(says("Hi"))
    recorder.chat("lab:m", ",".join(["sk-" + "a" * 20] * 20) + " end")
    recorder.stop()
    response = start_gateway("--replay", tmp_path / "recordings").chat("lab:m", "," * 200 + " other")
    assert (error_of(response), "takes over 2 s" in message_of(response)) == ((400, "invalid_input"), True)
