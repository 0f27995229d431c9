import { count, dollars, range, seconds, tenths } from "../../core/format.js";
import { isOpen } from "../../core/hooks.js";
import { html, useState } from "../../core/view.js";
import { Figures, Hint, Table } from "../../parts/basics.js";
import { Chart } from "../../parts/chart.js";
import { Answer } from "./jobs.js";

const SHAPES = ["circle", "rect", "triangle", "rectRot"];

/** Each model is a point for its quality, on a line for its interval. */
function qualityChart(ranking, field, title, colours) {
  const datasets = ranking.map((one, n) => ({
    label: one.model,
    data: [one.quality_interval[0], one.quality, one.quality_interval[1]].map((y) => ({ x: one[field], y })),
    showLine: true,
    clip: false,
    pointStyle: SHAPES[n % SHAPES.length],
    pointRadius: [0, 6, 0],
    borderWidth: 2,
    borderColor: colours[n % colours.length],
    backgroundColor: colours[n % colours.length],
  }));
  const scales = {
    x: { beginAtZero: true, grace: "10%", title: { display: true, text: title }, ticks: { maxTicksLimit: 6 } },
    y: { min: 0, max: 100, title: { display: true, text: "Quality, with its 95% interval" } },
  };
  const plugins = { legend: { position: "bottom", labels: { usePointStyle: true } } };
  return { type: "scatter", data: { datasets }, options: { scales, plugins } };
}

const COLUMNS = {
  Model: (one) =>
    html`<strong>${one.model}</strong>${one.error && html`<p class="warning wide"><${Hint} text=${one.error.message} /></p>`}`,
  "Score#": (one) => tenths(one.score),
  "Quality#": (one) => tenths(one.quality),
  "95% interval#": (one) => range(one.quality_interval, tenths),
  "Latency#": (one) => seconds(one.latency_s),
  "First token#": (one) => seconds(one.first_token_s),
  "Tokens a second#": (one) => tenths(one.tokens_per_s),
  "Load#": (one) => seconds(one.load_s),
  "Cost#": (one) => dollars(one.cost),
  "Tasks#": (one) => count(one.tasks),
  "Errors#": (one) => count(one.errors),
};

function Grid({ job, models }) {
  const [open, setOpen] = useState(null);
  const tasks = [...Map.groupBy(job.results, (result) => result.index).values()];
  const cell = (model) => (results) => {
    const result = results.find((one) => one.model === model);
    if (!result) return "…";
    const tone = result.quality === 100 ? "good" : result.quality ? "warn" : "bad";
    return html`<button type="button" class="cell ${tone}" aria-label="${model} on ${result.id}" onClick=${() => setOpen(result)}>
      ${result.error ? "error" : Math.round(result.quality)}
    </button>`;
  };
  const columns = {
    Task: ([first]) => html`${first.id}<p class="muted">${first.category}</p>`,
    ...Object.fromEntries(models.map((model) => [`${model}#`, cell(model)])),
  };
  return html`
    <h2>Quality by task</h2>
    <${Table} label="Tasks by model" columns=${columns} rows=${tasks} />
    ${open && html`<${Answer} result=${open} onClose=${() => setOpen(null)} />`}`;
}

export function Standings({ job }) {
  if (!job.done) return isOpen(job) && html`<p class="loading">Loading the first model…</p>`;
  if (isOpen(job) || !job.ranking.length) return html`<${Grid} job=${job} models=${job.models} />`;
  const chart = (label, field, title) => {
    const shown = job.ranking.filter((one) => one[field] !== null && one.errors < one.tasks);
    return html`<${Chart} label=${label} of=${shown} config=${(colours) => qualityChart(shown, field, title, colours)} />`;
  };
  const { heavy, small } = job.recommendation ?? {};
  return html`
    ${job.status === "succeeded" && heavy && html`<${Figures} of=${{ "Recommended heavy model": heavy, "Recommended small model": small }} />`}
    ${job.done < job.total && html`<p class="warning">There is no winner, since the models have not done all their tasks.</p>`}
    <${Table} label="Ranking" columns=${COLUMNS} rows=${job.ranking} />
    ${job.ties.map(([one, other]) => html`<p class="muted">These tasks cannot tell ${one} and ${other} apart.</p>`)}
    ${job.notes.map((note) => html`<p class="muted">${note}</p>`)}
    <div class="columns">
      ${chart("Quality against latency", "latency_s", "Median seconds a task")}
      ${job.ranking.some((one) => one.cost) && chart("Quality against cost", "cost", "Dollars for the suite")}
    </div>
    <${Grid} job=${job} models=${job.ranking.map((one) => one.model)} />`;
}
