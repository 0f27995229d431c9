"""This module writes the results of a trial as a page of Markdown with plots."""

from sklearn.metrics import ConfusionMatrixDisplay

from bridges.text.markdown import escape, table
from bridges.work import new_artifact
from bridges.work.figures import draw_plot
from bridges.work.ml.trial import Trial


def write_report(trial: Trial) -> list[str]:
    """Write the page and its plots as artifacts, and return their names, the page's first."""
    data = trial.data
    plots = _draw_plots(trial)
    baseline = trial.scores["dummy_baseline"]
    score_rows = [[measure, score, baseline[measure]] for measure, score in trial.scores["test"].items()]
    sections = [
        f"# Predicting {escape(data.target)}",
        f"{data.task.title()} on {len(data.train)} training rows and {len(data.test)} held-out rows, with seed "
        f"{data.seed}. The best model is **{trial.best}**.",
        *(f"> **Warning.** {escape(warning)}" for warning in trial.warnings),
        "## Held-out rows",
        table(["Measure", trial.best, "Dummy baseline"], score_rows),
        "## Cross-validation on the training rows",
        table(["Model", data.metric, "Spread"], (result.values() for result in trial.ranking)),
        *(f"![{title}]({name})" for title, name in plots.items()),
        "## Largest errors",
        table(["Row", "Actual", "Predicted"], (row.values() for row in trial.analyze_errors()["worst_rows"])),
        "## Columns",
        table(["Column", "Use"], data.plan.items()),
        "\n".join(f"- {escape(note)}" for note in data.notes),
    ]
    page = new_artifact("report.md")
    page.write_text("\n\n".join(sections).strip() + "\n", "utf-8")
    return [page.name, *plots.values()]


def _draw_plots(trial: Trial) -> dict[str, str]:
    """Draw the three plots, and return each file's name by its title."""
    files = {title: new_artifact(f"{title.lower()}.png") for title in ("Models", "Predictions", "Importance")}
    with draw_plot(files["Models"], "Cross-validation", y_label=trial.data.metric) as axes:
        names, means, spreads = zip(*(result.values() for result in trial.ranking), strict=True)
        axes.bar(names, means, yerr=spreads)
    with draw_plot(files["Predictions"], "Held-out rows", "predicted", "actual") as axes:
        if trial.data.is_classification:
            ConfusionMatrixDisplay.from_predictions(trial.truth, trial.predicted, ax=axes, cmap="Blues", colorbar=False)
        else:
            axes.plot(trial.predicted, trial.truth, ".")
            axes.axline((trial.truth.mean(),) * 2, slope=1, color="grey")
    with draw_plot(files["Importance"], "Importance", f"fall in {trial.data.metric} when shuffled") as axes:
        axes.barh([name[:30] for name in trial.importance], list(trial.importance.values()))
        axes.invert_yaxis()
    return {title: file.name for title, file in files.items()}
