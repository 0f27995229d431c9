import { at, post } from "../../core/api.js";
import { asText, count, words } from "../../core/format.js";
import { isOpen, submitting, useAction, useJob } from "../../core/hooks.js";
import { html, useEffect, useState } from "../../core/view.js";
import { Action, Badge, Field, Loaded, Problem } from "../../parts/basics.js";
import { Markdown } from "../../parts/markdown.js";
import { Approval, Artifacts } from "./evidence.js";

const LONGEST_SHOWN = 50_000;

function Step({ step }) {
  const { mode, tool, observation, verdict, failure, recovery } = step;
  const facts = {
    Arguments: step.arguments && html`<pre>${asText(step.arguments)}</pre>`,
    Observation:
      observation &&
      html`<pre>${observation.slice(0, LONGEST_SHOWN)}${observation.length > LONGEST_SHOWN && "…"}</pre>`,
    Verdict: verdict && `${verdict.ok ? "Passed." : "Failed."} ${verdict.message} ${verdict.suggested_fix}`,
    Recovery: recovery && `${words(recovery.action)}: ${recovery.reason} ${recovery.outcome}`,
  };
  const gist = step.arguments ? Object.values(step.arguments).map(asText).join(" ") : observation;
  return html`<li class=${failure ? "failed" : ""}><details open=${Boolean(failure) || undefined}>
    <summary>
      <${Badge} of=${mode} />${tool && html`<strong>${tool}</strong>`}<span class="clipped muted">${gist.slice(0, 200)}</span>
      ${failure && html`<${Badge} of=${failure} tone="bad" />`}
    </summary>
    <dl>${Object.entries(facts).map(([name, fact]) => fact && html`<dt>${name}</dt><dd>${fact}</dd>`)}</dl>
  </details></li>`;
}

function Question({ text, onReply }) {
  const action = useAction();
  return html`<form class="asking stack" onSubmit=${submitting((reply) => action.run(() => onReply(reply)))}>
    <p class="plain">${text}</p>
    <${Field} label="Your answer"><input name="text" required autocomplete="off" /><//>
    <${Problem} error=${action.error} />
    <div class="row"><button class="primary" disabled=${action.busy}>Answer</button></div>
  </form>`;
}

/** What is happening now, from the events that are not kept. */
function next(live, event) {
  if (event.type === "text") return { text: (live.text ?? "") + event.text };
  if (event.type === "call") return { doing: `Running ${event.tool}…` };
  return event.type === "progress" ? { doing: event.text } : {};
}

export function Run({ summary, onChange }) {
  const [live, setLive] = useState({});
  const path = at`/agent/runs/${summary.id}`;
  const job = useJob(path, (event) => setLive((old) => next(old, event)));
  const status = job.data?.status ?? summary.status;
  useEffect(() => {
    if (status !== summary.status) onChange();
  }, [status]);
  const act = (action, body) =>
    post(`${path}/${action}`, { ...body, wait: job.data.wait, background: true }).then(job.reload);
  const view = (run) => html`
    <header class="row">
      <strong>${run.planner ? "The planner, with no model" : run.model}</strong><${Badge} of=${run.status} />
      <span class="muted">${count(run.usage.total_tokens)} tokens${run.skills.map((skill) => ` · skill ${skill}`)}</span>
      ${isOpen(run) && html`<${Action} class="push" does=${() => act("cancel")}>Cancel<//>`}
    </header>
    <ol class="timeline" aria-label="Steps">${run.steps.map((step) => html`<${Step} step=${step} />`)}</ol>
    ${run.status === "running" && (live.text ? html`<${Markdown} text=${live.text} />` : html`<p class="loading">${live.doing ?? "Working…"}</p>`)}
    ${run.approval && html`<${Approval} key=${run.wait} of=${run.approval} onAnswer=${(approve) => act("approve", { approve })} />`}
    ${run.question && html`<${Question} key=${run.wait} text=${run.question} onReply=${(reply) => act("reply", reply)} />`}
    ${run.answer && html`<${Markdown} text=${run.answer} />`}
    <${Problem} error=${run.error} />
    <${Artifacts} files=${run.artifacts} />`;
  return html`<section class="turn">
    <div class="asked plain">${summary.task}</div>
    <article class="card stack"><${Loaded} from=${job}>${view}<//></article>
  </section>`;
}
