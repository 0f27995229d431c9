import { at, download, post, remove } from "../../core/api.js";
import { asText, count, dollars, moment, seconds, tenths } from "../../core/format.js";
import { isOpen, useAction, useData, useJob } from "../../core/hooks.js";
import { go, html, linkTo, useState } from "../../core/view.js";
import { Action, Badge, Dialog, Empty, Figures, Loaded, Problem, Table } from "../../parts/basics.js";
import { Markdown } from "../../parts/markdown.js";

export const MOST_RESULTS = 2000;

/** `read(formData)` gives the request. One that would cost money shows its estimate first. */
export function StartForm({ kind, title, read, children }) {
  const [[plan, setPlan], action] = [useState(null), useAction()];
  const start = async (body) => go(kind, (await post(`/${kind}`, body)).id);
  function submit(event) {
    event.preventDefault();
    const fields = new FormData(event.target);
    action.run(async () => {
      const body = { ...read(fields), max_cost: fields.get("max_cost") ? Number(fields.get("max_cost")) : null };
      const { estimate, total } = await post(`/${kind}`, { ...body, dry_run: true });
      await (estimate.cost === 0 ? start(body) : setPlan({ body, total, cost: estimate.cost }));
    });
  }
  return html`
    <form class="card stack" onSubmit=${submit}>
      <h2>${title}</h2>
      ${children}
      <${Problem} error=${action.error} />
      <div class="row end">
        <label class="field"><span>Stop at a cost of ($)</span><input name="max_cost" type="number" min="0" step="any" placeholder="No limit" /></label>
        <button class="primary" disabled=${action.busy}>Start</button>
      </div>
    </form>
    ${
      plan &&
      html`<${Dialog} title="This costs money" onClose=${() => setPlan(null)}>
        <p>${count(plan.total)} samples would cost ${plan.cost === null ? "an amount that is not known" : `about ${dollars(plan.cost)}`}.</p>
        <div class="row"><${Action} class="primary" does=${() => start(plan.body)}>Start anyway<//></div>
      <//>`
    }`;
}

export function JobList({ kind, columns, empty }) {
  const all = {
    Started: (job) => html`<a href=${linkTo(kind, job.id)}>${moment(job.created_at)}</a>`,
    State: (job) => html`<${Badge} of=${job.status} />`,
    "Done#": (job) => `${count(job.done)} of ${count(job.total)}`,
    ...columns,
  };
  const view = ({ data }) =>
    data.length
      ? html`<${Table} label="Earlier ${kind}" columns=${all} rows=${data} keyOf=${(job) => job.id} />`
      : html`<${Empty} title="No ${kind} yet">${empty}<//>`;
  return html`<${Loaded} from=${useData(`/${kind}`, 5000)}>${view}<//>`;
}

/** A job that stopped at its cost limit would stop again at once, so this form asks for a higher one. */
function RaiseLimit({ job, resume }) {
  const action = useAction();
  function submit(event) {
    event.preventDefault();
    const limit = Number(new FormData(event.target).get("max_cost"));
    action.run(() => resume({ max_cost: limit }));
  }
  return html`<form class="stack" onSubmit=${submit}>
    <div class="row end">
      <label class="field"><span>New cost limit ($)</span><input name="max_cost" type="number" min=${job.spent} step="any" required /></label>
      <button class="primary" disabled=${action.busy}>Resume</button>
    </div>
    <${Problem} error=${action.error} />
  </form>`;
}

const isAtCostLimit = (job) => job.status === "failed" && job.error?.code === "max_cost";

/** A job's heading, progress and buttons, over `children(job)`. */
export function JobPage({ kind, id, titleOf, children }) {
  const path = at`/${kind}/${id}`;
  const job = useJob(`${path}?results=${MOST_RESULTS}`);
  const act = (action) => () => post(`${path}/${action}`).then(job.reload);
  const resume = (body) => post(`${path}/resume`, body).then(job.reload);
  const discard = () => confirm("Delete it, with its results?") && remove(path).then(() => go(kind));
  const view = (data) => html`
    <div class="row">
      <h1>${titleOf(data)}</h1><${Badge} of=${data.status} /><span class="muted">${moment(data.created_at)}</span>
      <span class="push"></span>
      ${["failed", "cancelled"].includes(data.status) && !isAtCostLimit(data) && html`<${Action} does=${act("resume")}>Resume<//>`}
      ${
        isOpen(data)
          ? html`<${Action} does=${act("cancel")}>Cancel<//>`
          : html`<${Action} does=${() => download(`${path}/report.md`, `${id}.md`)}>Report<//>
            <${Action} does=${() => download(`${path}/report.json`, `${id}.json`)}>JSON<//>
            <${Action} class="quiet" does=${discard}>Delete<//>`
      }
    </div>
    ${data.status !== "succeeded" && html`<label class="field"><span>${count(data.done)} of ${count(data.total)} done</span><progress value=${data.done} max=${data.total}></progress></label>`}
    <${Problem} error=${data.error} />
    ${isAtCostLimit(data) && html`<${RaiseLimit} job=${data} resume=${resume} />`}
    ${children(data)}
    ${data.done > MOST_RESULTS && html`<p class="muted">These are the first ${count(MOST_RESULTS)} results. The JSON has them all.</p>`}`;
  return html`<div class="page"><a href=${linkTo(kind)}>← All ${kind}</a><${Loaded} from=${job}>${view}<//></div>`;
}

const CHECK_COLUMNS = {
  Check: (check) => check.type,
  Result: (check) => html`<${Badge} of=${check.passed ? "right" : "wrong"} />`,
  Detail: (check) => check.detail && html`<div class="plain wide">${asText(check.detail)}</div>`,
};

export const Answer = ({
  result,
  onClose,
}) => html`<${Dialog} title="${result.model} on ${result.id}" onClose=${onClose}>
  <${Figures} of=${{ Quality: tenths(result.quality), Time: seconds(result.elapsed_s ?? 0), Tokens: count(result.completion_tokens ?? 0) }} />
  <h3>Question</h3><blockquote class="plain">${result.question}</blockquote>
  <h3>Answer</h3><${Markdown} text=${result.response} />
  ${result.calls && html`<pre>${asText(result.calls)}</pre>`}
  <${Problem} error=${result.error} />
  ${result.expected && html`<h3>Expected</h3><blockquote class="plain">${result.expected}</blockquote>`}
  ${result.checks && html`<${Table} label="Checks" columns=${CHECK_COLUMNS} rows=${result.checks} />`}
<//>`;
