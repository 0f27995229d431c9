"""These tests look for people's names through `LocalAdapter`."""

import asyncio
from contextlib import aclosing

import pytest

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from adapters.local import LocalAdapter
from tests.support.needs import eventually

PLACEHOLDER = "HIDDEN_NAME_0123456789ab"
NAMES_BY_TEXT = {
    "My name is Wolfgang and I live in Berlin": ["Wolfgang"],
    "Ask J. R. R. Tolkien and Mary-Jane O'Brien's son.": ["J. R. R. Tolkien", "Mary-Jane O'Brien"],
    "😀 中文 \ud800 Dear Jose\u0301 Garci\u0301a,\r\nthanks": ["Jose\u0301 Garci\u0301a"],
    r'{"note": "It is done.\nJohn Smith met Jos\u00e9 Mart\u00ednez"}': ["John Smith", r"Jos\u00e9 Mart\u00ednez"],
    '{"name": "Laura Becker", "city": "Leeds"}': ["Laura Becker"],
    "please ask sarah connor about it": ["sarah connor"],
    f"My name is {PLACEHOLDER}, and Mr{PLACEHOLDER} is my father.": [],
    "def fillcolor(self, *args):": [],
    "12 + 3": [],
    "": [],
    "We signed the lease with Peter Hall on Monday. " * 30: ["Peter Hall"] * 30,
}


def open_adapter(folder, **variables):
    return aclosing(LocalAdapter(Endpoint(prefix="local", variables={"HOBGATE_MODELS_DIR": str(folder), **variables})))


async def test_the_real_model_finds_names_and_shares_its_time(models_dir, monkeypatch):
    async with open_adapter(models_dir, HOBGATE_THREADS="1") as adapter:
        found = await adapter.find_names(list(NAMES_BY_TEXT))
        for (text, expected), spans in zip(NAMES_BY_TEXT.items(), found, strict=True):
            assert [text[start:end] for start, end in spans] == expected
        assert "bert-ner" not in await adapter.list_models()

        model = adapter.library.known("bert-ner")
        long_text = "The gulls cry over the grey harbour. " * 20_000
        long_scans = [asyncio.create_task(adapter.find_names([long_text])) for _ in range(9)]
        await asyncio.to_thread(eventually, lambda: model.requests == len(long_scans), 30)
        assert await adapter.find_names(["I saw Peter Hall."]) == [[(6, 16)]]
        assert all(scan.cancel() for scan in long_scans)
        await asyncio.wait(long_scans)
        assert model.requests == 0

        monkeypatch.setattr("adapters.local.names.MIN_SCAN_TIMEOUT_SECONDS", 0)
        monkeypatch.setattr("adapters.local.names.MIN_CHARACTERS_PER_SECOND", 1e8)
        with pytest.raises(GatewayError, match="did not finish looking for names") as caught:
            await adapter.find_names([long_text])
        assert caught.value.code == ErrorCode.TIMEOUT


async def test_without_downloads_only_a_text_with_letters_needs_the_model(tmp_path):
    async with open_adapter(tmp_path) as adapter:
        adapter.prepare(pull=False)
        assert await adapter.find_names(["", "1 + 2", "😀"]) == [[], [], []]
        with pytest.raises(GatewayError, match="hobgate models pull bert-ner"):
            await adapter.find_names(["Hello"])


async def test_the_first_scan_downloads_the_model_and_reports_a_failure(tmp_path, hub):
    async with open_adapter(tmp_path / "models", HF_ENDPOINT=hub.url) as adapter:
        with pytest.raises(GatewayError, match="local:bert-ner could not be installed"):
            await adapter.find_names(["Hello"])
