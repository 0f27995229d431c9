import { count, dollars, moment, seconds } from "../core/format.js";
import { html } from "../core/view.js";
import { Badge, Dialog, Hint } from "../parts/basics.js";
import { listByKind } from "../parts/hidden.js";

const CACHE_OUTCOMES = {
  hit: "Answered from the cache",
  replay: "Answered from a recording",
  miss: "Not in the cache",
  bypass: "Not used",
};

/** A request or an attempt that was stopped is no error, as in `/usage`. */
export const isError = ({ code }) => !["success", "cancelled"].includes(code);
export const isFromCache = (row) => ["hit", "replay"].includes(row.cache);
export const Outcome = ({ of }) =>
  html`<${Badge} of=${of.code === "cancelled" ? "stopped" : of.code} tone=${isError(of) ? "bad" : undefined} />`;

/** A row that an older version logged has no `error`. */
export const errorOf = (row) => (isError(row) ? (row.error ?? row.attempts.findLast(isError)?.reason) : null);

function describeTokens(row) {
  if (row.prompt_tokens === null) return "None counted";
  const sentences = [`${count(row.prompt_tokens)} in, ${count(row.completion_tokens)} out`];
  if (row.tokens_estimated) sentences.push("Estimated, since the reply did not finish");
  if (isFromCache(row)) {
    sentences.push("Counted as saved, not as used");
  } else {
    if (row.cached_tokens) sentences.push(`${count(row.cached_tokens)} read from the provider's cache`);
    if (row.cache_write_tokens) sentences.push(`${count(row.cache_write_tokens)} written to the provider's cache`);
  }
  return sentences.join(". ");
}

function describeTime(row) {
  if (row.first_token_seconds === null) return seconds(row.seconds);
  return `${seconds(row.seconds)}, with the first token after ${seconds(row.first_token_seconds)}`;
}

function Facts({ of }) {
  const known = Object.entries(of).filter(([, value]) => value);
  return html`<dl class="facts">${known.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

function Attempts({ of }) {
  if (!of.length) return html`<p class="muted">No attempt was recorded.</p>`;
  return html`<ol class="attempts" aria-label="Attempts">${of.map(
    (attempt) => html`<li>
      ${attempt.target}${attempt.endpoint && ` (${attempt.endpoint})`}${" "}
      <${Outcome} of=${attempt} /> ${seconds(attempt.seconds)}
      ${attempt.reason && html`<div class="muted">${attempt.reason}</div>`}
    </li>`,
  )}</ol>`;
}

const LoggedText = ({ title, text }) => text && html`<h3>${title}</h3><pre tabindex="0">${text}</pre>`;

/** Shows all that the request log knows of one request. */
export function RequestDialog({ row, onClose }) {
  const error = errorOf(row);
  return html`<${Dialog} title="Request" onClose=${onClose}>
    <p class="row"><${Outcome} of=${row} /><span class="muted">${moment(row.time)} · ${row.kind}</span></p>
    ${error && html`<p class="problem"><span><${Hint} text=${error} /></span></p>`}
    <${Facts} of=${{
      "Asked for": row.model,
      "Answered by": row.answered_by,
      Tokens: describeTokens(row),
      Cost: row.cost === null ? "The price is not known" : dollars(row.cost),
      Time: row.seconds && describeTime(row),
      Cache: CACHE_OUTCOMES[row.cache],
      "Left the machine": row.sent_to.length ? `Yes, for ${row.sent_to.join(", ")}` : "No",
      Hidden: listByKind(row.hidden) || "Nothing",
      Dropped: row.answered_by && (row.dropped.join(", ") || "Nothing"),
      Key: row.key,
      User: row.user,
      Id: html`<code>${row.id}</code>`,
    }} />
    <h3>Attempts</h3>
    <${Attempts} of=${row.attempts} />
    <${LoggedText} title="Prompt" text=${row.prompt} />
    <${LoggedText} title="Reply" text=${row.reply} />
  <//>`;
}
