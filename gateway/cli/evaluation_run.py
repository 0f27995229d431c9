"""`hobgate eval` reads the data set itself, since the server may not reach the file, and sends it in pieces."""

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
_PIECE_BYTES = 200_000
_SHARE_FOR_SAVING = 0.1


class EvaluationRun:
    def __init__(self, settings: Settings, source: Source, cache: Path | None, output: Path, save_every: int) -> None:
        self._settings, self._output, self._save_every = settings, output, save_every
        self._samples = load_samples(source, settings, lambda name: Path(name).expanduser(), cache)
        self._saved, self._next_save_at = 0, 0.0

    async def execute(self, body: Json, *, resume: bool, yes: bool) -> Json:
        model = body["judge_model"] if body["solver"] == "given" else body["model"]
        head, finished = evaluation_files.read_results(self._output) if resume and self._output.exists() else (None, {})
        async with connect(self._settings, model, same_workspace=True) as client:
            finished |= await _results_of(client, head["id"]) if head and "id" in head else {}
            body |= {kind: await _stored(client, kind, body[kind]) for kind in ("prompt", "rubric") if body[kind]}
            pieces, upload = self._pieces(finished), None
            while piece := await asyncio.to_thread(next, pieces, None):
                upload = (await call(client, "POST", f"{_ROUTE}/uploads", {"upload": upload, "samples": piece}))[
                    "upload"
                ]
            if finished:
                raise invalid_input(
                    f"{self._output} has results outside these indexes. Name another output, and merge them."
                )

            def check(plan: Json) -> None:
                evaluation_files.check_same_method(self._output, head or plan, plan)

            job = await jobs.start(client, _ROUTE, body | {"upload": upload}, yes=yes, check=check)
            await jobs.download(client, f"{_ROUTE}/{job['id']}/report.json", self._output)
            return await jobs.watch(client, _ROUTE, job, lambda job: self._save(client, job))

    def _pieces(self, finished: dict[int, Result]) -> Iterator[list[msgspec.Raw]]:
        """Takes each result out of `finished`. One that is an error, or whose sample has changed, is made again."""
        piece, size = [], 0
        for sample in self._samples:
            result = finished.pop(sample.index, None)
            is_kept = result and not result.error and result.digest == sample.digest
            piece.append(msgspec.Raw(jsontext.encode(Uploaded(sample, result if is_kept else None))))
            if (size := size + len(piece[-1])) > _PIECE_BYTES:
                yield piece
                piece, size = [], 0
        yield piece

    async def _save(self, client: Client, job: Json) -> None:
        """Each save writes the whole report, so a long one is saved less often."""
        began = time.monotonic()
        if job["status"] in ENDED or (job["done"] - self._saved >= self._save_every and began > self._next_save_at):
            await jobs.download(client, f"{_ROUTE}/{job['id']}/report.json", self._output)
            self._saved, self._next_save_at = job["done"], began + (time.monotonic() - began) / _SHARE_FOR_SAVING


async def _results_of(client: Client, job_id: str) -> dict[int, Result]:
    """The job may have got further than its last save. It is stopped, since a new one takes its place."""
    with suppress(GatewayError):
        await call(client, "POST", f"{_ROUTE}/{job_id}/cancel")
    with suppress(GatewayError):
        report = await call(client, "GET", f"{_ROUTE}/{job_id}/report.json")
        return {one.index: one for one in msgspec.convert(report["results"], list[Result]) if not one.error}
    return {}


async def _stored(client: Client, kind: str, given: str) -> str:
    """A file is stored first, under its own name."""
    if not (file := Path(given)).is_file():
        return given
    try:
        text = read_text(file)
        content = {"text": text} if kind == "prompt" else yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise invalid_input(f"{file} is not valid YAML or JSON: {error}") from None
    fields = content if isinstance(content, dict) else {"criteria": content}
    saved = await call(client, "POST", f"/{kind}s", {"name": re.sub(r"[^\w.-]+", "-", file.stem)[:100]} | fields)
    return f"{saved['name']}@{saved['version']}"
