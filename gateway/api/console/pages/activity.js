import { count, dollars, moment, percent, seconds } from "../core/format.js";
import { useData } from "../core/hooks.js";
import { html, useEffect, useRef, useState } from "../core/view.js";
import { Badge, Empty, Figures, Hint, Loaded, Table } from "../parts/basics.js";
import { Chart } from "../parts/chart.js";
import { listByKind } from "../parts/hidden.js";
import { errorOf, isError, isFromCache, Outcome, RequestDialog } from "./request.js";

const REFRESH_MS = 5000;
const DAYS = 14;
const MOST_ROWS = 100;
const FILTERS = {
  "All requests": () => true,
  Errors: isError,
  Stopped: (row) => row.code === "cancelled",
  "With a failed attempt": (row) => row.attempts.some(isError),
  "Cache hits": isFromCache,
  "Left the machine": (row) => row.sent_to.length > 0,
  "With dropped fields": (row) => row.dropped.length > 0,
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

function Result({ row }) {
  const error = errorOf(row);
  return html`
    <${Outcome} of=${row} /> ${isFromCache(row) && html`<${Badge} of="cached" />`}
    ${row.attempts.length > 1 && html`<span class="muted">${row.attempts.length} attempts</span>`}
    ${error && html`<div class="muted request-error"><${Hint} text=${error} /></div>`}`;
}

function tokensOf(row) {
  if (row.prompt_tokens === null) return "–";
  const tokens = count(row.prompt_tokens + row.completion_tokens);
  if (isFromCache(row)) return `${tokens} saved`;
  return row.tokens_estimated ? `about ${tokens}` : tokens;
}

const REQUEST_COLUMNS = {
  Model: (row) => html`<span class="clipped">${row.answered_by ?? (row.model || "–")}</span>`,
  Result: (row) => html`<${Result} row=${row} />`,
  "Latency#": (row) => seconds(row.seconds || null),
  "Tokens#": tokensOf,
  "Cost#": (row) => dollars(row.cost),
  "Sent to": (row) => (row.sent_to.length ? html`<${Badge} of=${row.sent_to.join(", ")} tone="warn" />` : "–"),
  Hidden: (row) => listByKind(row.hidden) || "–",
  Key: (row) => row.key ?? "–",
  User: (row) => (row.user ? html`<span class="end-user" title=${row.user}>${row.user}</span>` : "–"),
};

const mentions = (row, text) =>
  [row.id, row.model, row.answered_by, row.key, row.user].some((field) => field?.toLowerCase().includes(text));

function Requests({ rows }) {
  const [filter, setFilter] = useState("All requests");
  const [search, setSearch] = useState("");
  const [opened, setOpened] = useState(null);
  const found = rows.filter(FILTERS[filter]).filter((row) => mentions(row, search.trim().toLowerCase()));
  const opener = (
    row,
  ) => html`<button type="button" class="quiet opener" aria-label="Open the request of ${moment(row.time)}"
    onClick=${() => setOpened(row)}>${moment(row.time)}</button>`;
  const table = html`<${Table} label="Requests" columns=${{ Time: opener, ...REQUEST_COLUMNS }}
    rows=${found.slice(0, MOST_ROWS)} keyOf=${(row) => `${row.id} ${row.time} ${row.seconds}`} />`;
  return html`
    <div class="row">
      <h2>Last requests</h2>
      <input class="push" type="search" aria-label="Find a request" placeholder="Id, model, key or user"
        onInput=${(event) => setSearch(event.target.value)} />
      <select aria-label="Show" onChange=${(event) => setFilter(event.target.value)}>
        ${Object.keys(FILTERS).map((name) => html`<option>${name}</option>`)}
      </select>
    </div>
    ${found.length ? table : html`<p class="muted">None of the last ${count(rows.length)} requests matches.</p>`}
    ${found.length > MOST_ROWS && html`<p class="muted">These are the newest ${MOST_ROWS} of ${count(found.length)}.</p>`}
    ${opened && html`<${RequestDialog} row=${opened} onClose=${() => setOpened(null)} />`}`;
}

/** Each reading counts against a key's rate limit, so only the totals are polled, and the rest follows their change. */
function useUsage() {
  const since = dayOf(DAYS - 1);
  const byModel = useData(`/usage?by=model&since=${since}`, REFRESH_MS);
  const requests = byModel.data?.totals.requests;
  const byDay = useData(requests && `/usage?by=day&since=${since}`);
  const log = useData(requests && "/usage/requests?limit=1000");
  const requestsBefore = useRef();
  useEffect(() => {
    if (requestsBefore.current) {
      byDay.reload();
      log.reload();
    }
    requestsBefore.current = requests;
  }, [requests]);
  return { byModel, byDay, log };
}

export function Activity() {
  const { byModel, byDay, log } = useUsage();
  const [days, rows] = [byDay.data?.data ?? [], log.data?.data ?? []];
  const times = rows.flatMap((row) => (row.code === "success" ? [row.seconds] : [])).sort((a, b) => a - b);
  const latency = (share) => seconds(times[Math.floor(share * times.length)]);
  function view({ totals, data }) {
    if (!totals.requests) {
      return html`<${Empty} title="No requests yet">Point a client at <code>${location.origin}/v1</code>, and they appear here.<//>`;
    }
    return html`
      <${Figures} of=${{
        Requests: count(totals.requests),
        Errors: count(totals.errors),
        "Tokens in / out": `${count(totals.prompt_tokens)} / ${count(totals.completion_tokens)}`,
        "Latency p50 / p95": `${latency(0.5)} / ${latency(0.95)}`,
        "Cache hits": percent(totals.cache_hits / totals.requests),
        "Spent / saved": `${dollars(totals.cost)} / ${dollars(totals.saved)}`,
        "Left the machine": destinations(totals.sent_to) || "Nothing",
        "Hidden from remote models": listByKind(totals.hidden) || "Nothing",
      }} />
      <${Chart} label="Requests by day (UTC)" of=${days} config=${(colours) => dailyChart(days, colours)} />
      <h2>By model</h2>
      <${Table} label="By model" columns=${MODEL_COLUMNS} rows=${data} />
      <${Loaded} from=${log}>${() => html`<${Requests} rows=${rows} />`}<//>`;
  }
  return html`<div class="page activity">
    <div class="row"><h1>Activity</h1><span class="muted">The last ${DAYS} days</span></div>
    <${Loaded} from=${byModel}>${view}<//>
  </div>`;
}
