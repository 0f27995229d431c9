"""This module runs the job of `hobgate eval`.

The command reads the data set itself, since the server may not reach the file, and uploads it in batches.
"""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import yaml

from adapters import jsontext
from adapters.errors import GatewayError, invalid_input
from adapters.request import Json
from gateway.cli import evaluation_files, jobs
from gateway.cli.connection import Client, call, connect
from gateway.config.files import read_text
from gateway.config.settings import Settings
from gateway.evals.data.source import load_samples
from gateway.evals.requests import Source, Uploaded
from gateway.evals.types import Result
from gateway.jobs.records import ENDED

_ROUTE = "/evaluations"
MAX_BATCH_BYTES = 200_000
MAX_SHARE_OF_TIME_SAVING = 0.1


class EvaluationRun:
    """This uploads the samples, starts the evaluation, and keeps the output file up to date while it runs."""

    def __init__(self, settings: Settings, source: Source, cache: Path | None, output: Path, save_every: int) -> None:
        self._settings = settings
        self._output = output
        self._save_every = save_every
        self._samples = load_samples(source, settings, lambda name: Path(name).expanduser(), cache)
        self._saved_count = 0
        self._next_save_at = 0.0

    async def execute(self, body: Json, *, resume: bool, yes: bool) -> Json:
        """Run the evaluation, and return the finished job. With `resume`, the results in the output are kept."""
        model = body["judge_model"] if body["solver"] == "given" else body["model"]
        earlier_report: Json = {}
        finished: dict[int, Result] = {}
        if resume and self._output.exists():
            earlier_report, finished = evaluation_files.read_results(self._output)

        def check_plan(plan: Json) -> None:
            if earlier_report:
                evaluation_files.check_same_method(self._output, earlier_report, plan)

        async with connect(self._settings, model, same_workspace=True) as client:
            if "id" in earlier_report:
                finished |= await _take_over_results(client, earlier_report["id"])
            for kind in ("prompt", "rubric"):
                if body[kind]:
                    body[kind] = await _store_if_file(client, kind, body[kind])
            body["upload"] = await self._upload_samples(client, finished)
            job = await jobs.start(client, _ROUTE, body, yes=yes, check=check_plan)
            await jobs.download(client, f"{_ROUTE}/{job['id']}/report.json", self._output)
            return await jobs.watch(client, _ROUTE, job, lambda job: self._save(client, job))

    async def _upload_samples(self, client: Client, finished: dict[int, Result]) -> str | None:
        """Upload every sample, with its result if it is finished, and return the upload's id."""
        batches = self._make_batches(finished)
        upload_id: str | None = None
        while batch := await asyncio.to_thread(next, batches, None):
            reply = await call(client, "POST", f"{_ROUTE}/uploads", {"upload": upload_id, "samples": batch})
            upload_id = reply["upload"]
        if finished:
            message = f"{self._output} has results outside these indexes. Name another output, and merge them."
            raise invalid_input(message)
        return upload_id

    def _make_batches(self, finished: dict[int, Result]) -> Iterator[list[msgspec.Raw]]:
        """Yield the samples as JSON, and take each one's result out of `finished`."""
        batch = []
        size = 0
        for sample in self._samples:
            result = finished.pop(sample.index, None)
            if result and (result.error or result.digest != sample.digest):
                result = None  # A sample that failed, or that has changed, is run again.
            encoded = jsontext.encode(Uploaded(sample, result))
            batch.append(msgspec.Raw(encoded))
            size += len(encoded)
            if size > MAX_BATCH_BYTES:
                yield batch
                batch = []
                size = 0
        yield batch

    async def _save(self, client: Client, job: Json) -> None:
        """Save the report if it is due. Each save writes the whole of it, so a long one is saved less often."""
        began = time.monotonic()
        is_due = job["done"] - self._saved_count >= self._save_every and began > self._next_save_at
        if is_due or job["status"] in ENDED:
            await jobs.download(client, f"{_ROUTE}/{job['id']}/report.json", self._output)
            self._saved_count = job["done"]
            self._next_save_at = began + (time.monotonic() - began) / MAX_SHARE_OF_TIME_SAVING


async def _take_over_results(client: Client, job_id: str) -> dict[int, Result]:
    """Cancel an earlier job, and return its good results. It may have got further than its last save."""
    with suppress(GatewayError):
        await call(client, "POST", f"{_ROUTE}/{job_id}/cancel")
    with suppress(GatewayError):
        report = await call(client, "GET", f"{_ROUTE}/{job_id}/report.json")
        results = msgspec.convert(report["results"], list[Result])
        return {result.index: result for result in results if not result.error}
    return {}


async def _store_if_file(client: Client, kind: str, name_or_path: str) -> str:
    """Return the name of a stored prompt or rubric. A file is stored first, under its own name."""
    file = Path(name_or_path)
    if not await asyncio.to_thread(file.is_file):
        return name_or_path
    try:
        text = read_text(file)
        content = {"text": text} if kind == "prompt" else yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise invalid_input(f"{file} is not valid YAML or JSON: {error}") from None
    fields = content if isinstance(content, dict) else {"criteria": content}
    name = re.sub(r"[^\w.-]+", "-", file.stem)[:100]
    saved = await call(client, "POST", f"/{kind}s", {"name": name} | fields)
    return f"{saved['name']}@{saved['version']}"
