"""Reuse, speculation and batching, which must change nothing but the time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridges.onnx.convert.matrices import BlockMatrix, RowMatrix
from bridges.onnx.engine.drafts import draft_tokens
from bridges.protocol import BridgeError
from tests.bridges.tiny import loaded, result_of, write_model

TOKENS = np.random.default_rng(2).integers(3, 259, 700).tolist()


@pytest.fixture(scope="module", params=[BlockMatrix, RowMatrix])
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    write_model(folder, request.param)
    return folder


@pytest.fixture(scope="module")
def engines(folder):
    return loaded(folder).engine, loaded(folder, prompt_cache_mb=0, speculation=False).engine


def counting(engine, monkeypatch, method):
    """The size of each run."""
    sizes, run = [], getattr(engine.runner, method)
    monkeypatch.setattr(
        engine.runner, method, lambda *given, **named: sizes.append(len(given[1])) or run(*given, **named)
    )
    return sizes


def logits_along(engine, tokens, start, **options):
    with engine.sequence(tokens[:start], **options) as sequence:
        return np.array([result_of(sequence.logits_after(tokens[:end])) for end in range(start, len(tokens))])


@settings(max_examples=25)
@given(st.integers(1, 600), st.lists(st.integers(0, 3), min_size=1, max_size=6))
def test_reuse_and_speculation_leave_every_bit_of_the_logits(engines, start, phrases):
    tokens = TOKENS[:start] + [token for phrase in phrases for token in TOKENS[phrase * 9 :][:9]]
    quick, plain = (logits_along(engine, tokens, start) for engine in engines)
    assert np.array_equal(quick, plain)


def test_in_a_long_context_the_prompt_and_a_seeded_answer_are_still_exact(engines):
    tokens = TOKENS * 2
    quick, plain = (logits_along(engine, tokens, 1380, can_batch=False) for engine in engines)
    assert np.array_equal(quick, plain)
    for engine in engines:
        unseeded = logits_along(engine, tokens, 1380)
        assert np.array_equal(unseeded[0], plain[0])
        assert np.linalg.norm(unseeded - plain) < 0.05 * np.linalg.norm(plain)


def test_a_conversation_is_not_read_again_after_others(folder, monkeypatch):
    engine = loaded(folder).engine
    for first in (0, 1, 2):
        logits_along(engine, [*TOKENS[:50], first, *TOKENS[50:300]], 300)
    sizes = counting(engine, monkeypatch, "run")
    with engine.sequence(following := [*TOKENS[:50], 0, *TOKENS[50:310]]) as sequence:
        result_of(sequence.logits_after(following))
    assert (sequence.reused, sizes) == (300, [11])


def test_old_conversations_go_when_the_cache_is_full(folder):
    engine = loaded(folder, prompt_cache_mb=1).engine  # A token takes 1 KB.
    prompts = [[first, *TOKENS[:400]] for first in range(4)]
    for prompt in prompts:
        logits_along(engine, [*prompt, 0], len(prompt))
    with engine.sequence(prompts[2]) as recent, engine.sequence(prompts[1]) as old:
        assert (recent.reused, old.reused) == (400, 0)


def test_repeated_text_takes_few_runs(folder, monkeypatch):
    engine = loaded(folder).engine
    sizes = counting(engine, monkeypatch, "run")
    logits_along(engine, TOKENS[:100] * 2, 100)
    assert len(sizes) < 20


def test_a_draft_is_as_long_as_its_evidence():
    assert [draft_tokens([1, 2, 3, 4, 5, 6, 7, 9, *end]) for end in ([2, 3], [2, 3, 4], [1, 2, 3, 4])] == [
        [],
        [5],
        [5, 6],
    ]
    assert draft_tokens([1]) == draft_tokens([1, 1]) == []


def test_requests_that_come_and_go_share_runs_and_keep_their_own_logits(folder, engines, monkeypatch):
    engine = loaded(folder).engine
    sizes = counting(engine, monkeypatch, "run_batch")
    lines = [(TOKENS[:40], 20), (TOKENS[100:400], 270), (TOKENS[400:420], 10), (TOKENS[500:], 140)]
    found = [[] for _ in lines]

    def work(tokens, start, logits):
        with engine.sequence(tokens[:start]) as sequence:
            for end in range(start, len(tokens)):
                logits.append((yield from sequence.logits_after(tokens[:end])))

    jobs = [work(*line, logits) for line, logits in zip(lines, found, strict=True)]
    while jobs:
        jobs = [job for job in jobs if next(job, "ended") is None]
    assert max(sizes) >= 3
    for line, logits in zip(lines, found, strict=True):
        alone = logits_along(engines[1], *line)
        assert np.linalg.norm(logits - alone) < 0.05 * np.linalg.norm(alone)


def test_an_interrupted_run_is_made_again(engines):
    engines[0].runner.interrupt()
    assert np.array_equal(*(logits_along(engine, TOKENS[5:90], 80) for engine in engines))


def test_conversations_that_do_not_fit_in_memory_together_are_refused_with_the_figures(folder, monkeypatch):
    engine = loaded(folder).engine
    logits_along(engine, TOKENS[:51], 50)
    engine.runner.token_bytes = 1_000_000
    for module in ("machine", "engine.engine"):
        monkeypatch.setattr(f"bridges.onnx.{module}.free_memory", lambda: 2_000_000_000)
    with engine.sequence([5]) as first, engine.sequence([6]) as second:
        next(first.logits_after([5] * 1000))
        with pytest.raises(BridgeError, match=r"1000 tokens, with the others under way, needs 3\.02 GB .* 2\.00 GB"):
            next(second.logits_after([6] * 1000))
    with engine.sequence(TOKENS[:50]) as later:
        assert later.reused == 0  # The idle caches were given up first.
