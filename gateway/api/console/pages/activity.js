import { count, dollars, moment, percent, seconds } from "../core/format.js";
import { useData } from "../core/hooks.js";
import { html, useState } from "../core/view.js";
import { Badge, Empty, Figures, Loaded, Table } from "../parts/basics.js";
import { Chart } from "../parts/chart.js";
import { listByKind } from "../parts/hidden.js";

const REFRESH_MS = 5000;
const DAYS = 14;
const MOST_ROWS = 100;
const isError = (row) => !["success", "cancelled"].includes(row.code);
const FILTERS = {
  "All requests": () => true,
  Errors: isError,
  "With a failed attempt": (row) => row.attempts.some(isError),
  "Cache hits": (row) => row.cache === "hit",
  "Left the machine": (row) => row.sent_to.length > 0,
  "With hidden values": (row) => Object.keys(row.hidden).length > 0,
};

const dayOf = (daysAgo) => new Date(Date.now() - daysAgo * 86_400_000).toISOString().slice(0, 10);
const destinations = (sent) =>
  Object.entries(sent)
    .map(([name, times]) => `${name} ${count(times)}`)
    .join(", ");

function dailyChart(rows, colours) {
  const labels = Array.from({ length: DAYS }, (_, n) => dayOf(DAYS - 1 - n));
  const series = (label, amount, backgroundColor) => ({
    label,
    backgroundColor,
    data: labels.map((day) => rows.filter((row) => row.day === day).reduce((sum, row) => sum + amount(row), 0)),
  });
  const datasets = [
    series("Answered by a model", (row) => row.requests - row.errors - row.cache_hits, colours[0]),
    series("From the cache", (row) => row.cache_hits, colours[1]),
    series("Errors", (row) => row.errors, colours[5]),
  ];
  const scales = { x: { stacked: true, grid: { display: false } }, y: { stacked: true, ticks: { precision: 0 } } };
  return { type: "bar", data: { labels: labels.map((day) => day.slice(5)), datasets }, options: { scales } };
}

const MODEL_COLUMNS = {
  Model: (row) => row.model,
  "Requests#": (row) => count(row.requests),
  "Errors#": (row) => count(row.errors),
  "Cache hits#": (row) => count(row.cache_hits),
  "Tokens#": (row) => count(row.prompt_tokens + row.completion_tokens),
  "Cached tokens#": (row) => count(row.cached_tokens),
  "Spent#": (row) => `${dollars(row.cost)}${row.unpriced ? ` and ${row.unpriced} unpriced` : ""}`,
  "Left the machine for": (row) => destinations(row.sent_to) || "–",
  Hidden: (row) => listByKind(row.hidden) || "–",
};

/** A request that its first attempt answered needs no list. */
function Attempts({ of }) {
  if (of.length < 2 && !of.some(isError)) return of.length || "–";
  return html`<ol class="attempts" aria-label="Attempts">${of.map(
    (attempt) => html`<li>
      ${attempt.target}${attempt.endpoint && ` (${attempt.endpoint})`}${" "}
      <${Badge} of=${attempt.code} tone=${isError(attempt) ? "bad" : undefined} /> ${seconds(attempt.seconds)}
      ${attempt.reason && html`<div class="muted">${attempt.reason}</div>`}
    </li>`,
  )}</ol>`;
}

const REQUEST_COLUMNS = {
  Time: (row) => html`<span title=${row.id}>${moment(row.time)}</span>`,
  Model: (row) => row.answered_by ?? row.model,
  Result: (row) => html`<${Badge} of=${row.code} tone=${isError(row) ? "bad" : undefined} />`,
  Attempts: (row) => html`<${Attempts} of=${row.attempts} />`,
  Cache: (row) => row.cache ?? "–",
  "Latency#": (row) => seconds(row.seconds),
  "First token#": (row) => seconds(row.first_token_seconds),
  "Tokens#": (row) => count(row.prompt_tokens === null ? null : row.prompt_tokens + row.completion_tokens),
  "Cached tokens#": (row) => count(row.cached_tokens),
  "Cost#": (row) => dollars(row.cost),
  "Sent to": (row) => (row.sent_to.length ? html`<${Badge} of=${row.sent_to.join(", ")} tone="warn" />` : "–"),
  Hidden: (row) => listByKind(row.hidden) || "–",
  Key: (row) => row.key ?? "–",
  User: (row) => (row.user ? html`<span class="end-user" title=${row.user}>${row.user}</span>` : "–"),
};

function Requests({ rows }) {
  const [filter, setFilter] = useState("All requests");
  const shown = rows.filter(FILTERS[filter]).slice(0, MOST_ROWS);
  return html`
    <div class="row spread">
      <h2>Last requests</h2>
      <select aria-label="Show" onChange=${(event) => setFilter(event.target.value)}>
        ${Object.keys(FILTERS).map((name) => html`<option>${name}</option>`)}
      </select>
    </div>
    ${shown.length ? html`<${Table} label="Requests" columns=${REQUEST_COLUMNS} rows=${shown} />` : html`<p class="muted">There are none.</p>`}`;
}

export function Activity() {
  const usageBy = (group) => useData(`/usage?by=${group}&since=${dayOf(DAYS - 1)}`, REFRESH_MS);
  const [byModel, byDay, log] = [usageBy("model"), usageBy("day"), useData("/usage/requests?limit=1000", REFRESH_MS)];
  const [days, rows] = [byDay.data?.data ?? [], log.data?.data ?? []];
  const times = rows.flatMap((row) => (row.code === "success" ? [row.seconds] : [])).sort((a, b) => a - b);
  const latency = (share) => seconds(times[Math.floor(share * times.length)]);
  function view({ totals, data }) {
    if (!totals.requests) {
      return html`<${Empty} title="No requests yet">Point a client at <code>${location.origin}/v1</code>, and they appear here.<//>`;
    }
    const hidden = listByKind(totals.hidden);
    return html`
      <${Figures} of=${{
        Requests: count(totals.requests),
        Errors: count(totals.errors),
        "Latency p50 / p95": `${latency(0.5)} / ${latency(0.95)}`,
        "Cache hits": percent(totals.cache_hits / totals.requests),
        "Spent / saved": `${dollars(totals.cost)} / ${dollars(totals.saved)}`,
        "Left the machine": destinations(totals.sent_to) || "Nothing",
      }} />
      ${hidden && html`<${Figures} of=${{ "Hidden from remote models": hidden }} />`}
      <${Chart} label="Requests by day (UTC)" of=${days} config=${(colours) => dailyChart(days, colours)} />
      <h2>By model</h2>
      <${Table} label="By model" columns=${MODEL_COLUMNS} rows=${data} />
      <${Loaded} from=${log}>${() => html`<${Requests} rows=${rows} />`}<//>`;
  }
  return html`<div class="page">
    <div class="row"><h1>Activity</h1><span class="muted">The last ${DAYS} days</span></div>
    <${Loaded} from=${byModel}>${view}<//>
  </div>`;
}
