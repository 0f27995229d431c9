"""`python -m benchmarks.tasks`"""

import re
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Annotated, Any

import httpx
import typer

from benchmarks.serving import serving
from benchmarks.tasks.workspace import fill

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
Json = dict[str, Any]


@app.command()
def tasks(model: str, only: Annotated[str, typer.Option(help="A pattern that the tasks must match.")] = "") -> None:
    """Score the agent with and without the skills that it distils from other tasks.

    Example: python -m benchmarks.tasks local:smollm3-3b
    """
    suite = tomllib.loads(Path(__file__).with_name("tasks.toml").read_text("utf-8"))
    learning, scored = ([one for one in suite[part] if re.search(only, one["task"])] for part in ("learning", "scored"))
    with tempfile.TemporaryDirectory() as name:
        with serving(folder := Path(name)) as client:
            fill(folder / "work")
            for case in learning:
                _run(client, model, case, skills=False)
            skills = client.get("/agent/skills").json()["data"]
        right = {True: 0, False: 0}
        with serving(folder, '[agent]\nskills = "use"') as client:
            guided = 0
            for case in scored:
                is_right, loaded = _run(client, model, case, skills=True)
                # A run that loaded no skill is the same as one without skills.
                right[False] += _run(client, model, case, skills=False)[0] if loaded else is_right
                right[True], guided = right[True] + is_right, guided + loaded
    print(f"{model}, of {len(scored)} tasks: {right[False]} right without skills, {right[True]} with.")
    print(f"{len(skills)} skills were distilled from {len(learning)} other tasks, and {guided} tasks loaded one.")


def _run(client: httpx.Client, model: str, case: Json, *, skills: bool) -> tuple[bool, bool]:
    """Whether it is right, and whether it loaded a skill."""
    body = {"task": case["task"], "model": model, "unattended": True, "max_steps": 5, "skills": skills}
    run = client.post("/agent/run", json=body).raise_for_status().json()
    answer, files = run["answer"] or "", " ".join(file["name"] for file in run["artifacts"])
    checks = [(pattern, answer) for pattern in case.get("answer", ())] + [
        (pattern, files) for pattern in case.get("makes", ())
    ]
    is_right = bool(answer) and not run["planner"] and all(re.search(*check, re.I | re.S) for check in checks)
    if answer:
        client.post(f"/agent/runs/{run['id']}/verdict", json={"correct": is_right}).raise_for_status()
    calls = [(step["tool"], step["arguments"], step["failure"]) for step in run["steps"] if step["tool"]]
    print("right" if is_right else "wrong", case["task"], run["skills"], calls, repr(answer[:300]), file=sys.stderr)
    return is_right, bool(run["skills"])


if __name__ == "__main__":
    app()
