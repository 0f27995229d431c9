"""`python -m benchmarks.privacy`"""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.overhead.process import BenchmarkError
from benchmarks.privacy import conversation, personal_data, secrets_in_code, speed
from benchmarks.privacy.scanning import Scan, scan_with
from benchmarks.serving import serving
from gateway.config.privacy import PATTERN_KINDS

MAX_CODE_CHARACTERS = 10_000_000
_LABELLED_TEXTS = Path("../shared/data/pii/texts.jsonl")

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def measure(
    *,
    data: Annotated[Path, typer.Option(help="The labelled texts, in Presidio's format.")] = _LABELLED_TEXTS,
    presidio: Annotated[Path | None, typer.Option(help="The Python of an environment with presidio-analyzer.")] = None,
    spacy_model: Annotated[str, typer.Option(help="The name or the folder of Presidio's model.")] = "en_core_web_lg",
    names: Annotated[bool, typer.Option(help="Measure names too, with the model local:bert-ner.")] = True,
    seed: Annotated[int, typer.Option(help="The seed of the made-up secrets.")] = 0,
    quick: Annotated[bool, typer.Option(help="Only check that the benchmark runs, with no names and no peer.")] = False,
) -> None:
    """Print how much Hobgate finds, how often it is wrong, and what a scan costs."""
    files = secrets_in_code.read_standard_library()
    if quick:
        files = dict(list(files.items())[:20])
    code = "".join(files.values())[:MAX_CODE_CHARACTERS]
    try:
        if quick and not data.is_file():
            print(f"Personal data is not measured, because {data} is absent.")
        elif quick:
            _report_personal_data(data, list(PATTERN_KINDS), None, spacy_model, limit=50)
        else:
            kinds = [*PATTERN_KINDS, "name"] if names else list(PATTERN_KINDS)
            _report_personal_data(data, kinds, presidio, spacy_model)
        with _start_scanning(["secrets"]) as scan:
            secrets_in_code.report_recall(files, scan, count=10 if quick else 1000, seed=seed)
            secrets_in_code.report_false_alarms(files, scan)
            speed.report_route(code, scan, rounds=1 if quick else 7)
        speed.report(code, hostile_characters=500 if quick else 100_000)
        conversation.report(code, messages=11 if quick else 201, rounds=1 if quick else 20)
    except BenchmarkError as error:
        sys.exit("\n".join([str(error), *getattr(error, "__notes__", [])]))


def _report_personal_data(
    data: Path, kinds: list[str], presidio: Path | None, spacy_model: str, limit: int | None = None
) -> None:
    if not data.is_file():
        raise BenchmarkError(f"There is no file {data}. Name the labelled texts with --data.")
    samples = personal_data.read_samples(data)[:limit]
    peers = dict([personal_data.run_presidio(presidio, spacy_model, samples)]) if presidio else {}
    with _start_scanning(kinds) as scan:
        personal_data.report(samples, kinds, scan, peers)


@contextmanager
def _start_scanning(kinds: list[str]) -> Iterator[Scan]:
    with (
        tempfile.TemporaryDirectory(prefix="hobgate-benchmark-") as folder,
        serving(Path(folder), f"privacy.hide = {json.dumps(kinds)}\n") as http,
    ):
        yield partial(scan_with, http)


if __name__ == "__main__":
    app()
