import { at, post } from "../../core/api.js";
import { count } from "../../core/format.js";
import { isOpen, submitting, useAction, useJob } from "../../core/hooks.js";
import { html, useEffect, useState } from "../../core/view.js";
import { Action, Badge, Field, Loaded, Problem } from "../../parts/basics.js";
import { Markdown } from "../../parts/markdown.js";
import { Approval } from "./approval.js";
import { Artifacts } from "./artifacts.js";
import { Steps } from "./steps.js";

function Question({ text, onReply }) {
  const action = useAction();
  return html`<form class="asking stack" onSubmit=${submitting((reply) => action.run(() => onReply(reply)))}>
    <p class="plain">${text}</p>
    <${Field} label="Your answer"><input name="text" required autocomplete="off" /><//>
    <${Problem} error=${action.error} />
    <div class="row"><button class="primary" disabled=${action.busy}>Answer</button></div>
  </form>`;
}

/** Whether the answer is checked, the doubts about it, and the user's own verdict. */
function Check({ run, onVerdict }) {
  const button = (verdict, label) => html`<${Action}
    class=${run.verdict === verdict ? "primary" : ""} aria-pressed=${run.verdict === verdict}
    does=${() => onVerdict(verdict === "correct")}>${label}<//>`;
  return html`
    <div class="row" role="group" aria-label="Verdict">
      <${Badge} of=${run.checked ? "checked" : "not_checked"} tone=${run.checked ? "good" : "warn"} />
      <span class="muted push">Is this answer right?</span>
      <span class="row">${button("correct", "Right")}${button("wrong", "Wrong")}</span>
    </div>
    ${run.doubts.length > 0 && html`<ul aria-label="Doubts">${run.doubts.map((doubt) => html`<li>${doubt}</li>`)}</ul>`}`;
}

/** This gives what is happening now. Any step clears the streamed text, as that of a rejected answer must. */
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
  const giveVerdict = (correct) => post(`${path}/verdict`, { correct }).then(job.reload);
  const view = (run) => html`
    <header class="row">
      <strong>${run.planner ? "The planner, with no model" : run.model}</strong><${Badge} of=${run.status} />
      <span class="muted">${count(run.usage.total_tokens)} tokens${run.skills.map((skill) => ` · skill ${skill}`)}</span>
      ${isOpen(run) && html`<${Action} class="push" does=${() => act("cancel")}>Cancel<//>`}
    </header>
    <${Steps} steps=${run.steps} approvals=${run.approvals} />
    ${run.status === "running" && (live.text ? html`<${Markdown} text=${live.text} />` : html`<p class="loading">${live.doing ?? "Working…"}</p>`)}
    ${run.approval && html`<${Approval} key=${run.wait} of=${run.approval} onAnswer=${(approve) => act("approve", { approve })} />`}
    ${run.question && html`<${Question} key=${run.wait} text=${run.question} onReply=${(reply) => act("reply", reply)} />`}
    <${Artifacts} files=${run.artifacts} answer=${run.answer}>
      ${run.answer && html`<${Check} run=${run} onVerdict=${giveVerdict} />`}
      <${Problem} error=${run.error} />
    <//>`;
  return html`<section class="turn">
    <div class="asked plain">${summary.task}</div>
    <article class="card stack"><${Loaded} from=${job}>${view}<//></article>
  </section>`;
}
