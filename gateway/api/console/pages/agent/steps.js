import { asText, words } from "../../core/format.js";
import { html } from "../../core/view.js";
import { Badge } from "../../parts/basics.js";
import { AnsweredApproval } from "./approval.js";

const MAX_SHOWN_CHARACTERS = 50_000;
const MAX_GIST_CHARACTERS = 200;

function block(text) {
  const shown = text.length > MAX_SHOWN_CHARACTERS ? `${text.slice(0, MAX_SHOWN_CHARACTERS)}…` : text;
  return html`<pre tabindex="0">${shown}</pre>`;
}

const Facts = ({ of }) =>
  html`<dl>${Object.entries(of).map(([name, fact]) => fact && html`<dt>${name}</dt><dd>${fact}</dd>`)}</dl>`;

/** An answer that failed its check stays folded, so that nobody takes it for the run's answer. */
const RejectedAnswer = ({ step: { verdict, observation } }) => html`<li class="rejected"><details>
  <summary><${Badge} of="Answer rejected" tone="warn" /><span class="clipped muted">It failed its check, so the model was asked again.</span></summary>
  <${Facts} of=${{ Why: verdict.message, "The rejected answer": block(observation) }} />
</details></li>`;

const AnsweredQuestion = ({ step }) => html`<li><div class="answered stack">
  <p class="plain"><${Badge} of="Question" /> ${step.arguments.question}</p>
  ${step.observation && html`<p class="plain"><${Badge} of="You answered" tone="good" /> ${step.observation}</p>`}
</div></li>`;

function Step({ step }) {
  const { mode, tool, observation, verdict, failure, recovery } = step;
  if (mode === "CLARIFY") return html`<${AnsweredQuestion} step=${step} />`;
  if (mode === "REASON" && verdict?.ok === false && !failure) return html`<${RejectedAnswer} step=${step} />`;
  const facts = {
    Arguments: step.arguments && block(asText(step.arguments)),
    Observation: observation && block(observation),
    Verdict: verdict && `${verdict.ok ? "Passed." : "Failed."} ${verdict.message} ${verdict.suggested_fix}`,
    Recovery: recovery && `${words(recovery.action)}: ${recovery.reason} ${recovery.outcome}`,
  };
  const gist = step.arguments ? Object.values(step.arguments).map(asText).join(" ") : observation;
  return html`<li class=${failure ? "failed" : ""}><details open=${Boolean(failure) || undefined}>
    <summary>
      <${Badge} of=${mode} />${tool && html`<strong>${tool}</strong>`}
      <span class="clipped muted">${gist.slice(0, MAX_GIST_CHARACTERS)}</span>
      ${failure && html`<${Badge} of=${failure} tone="bad" />`}
    </summary>
    <${Facts} of=${facts} />
  </details></li>`;
}

/** Each answered approval stands before its call's step, which a run that was stopped may lack. */
export function Steps({ steps, approvals }) {
  const approvalsBefore = (index) =>
    approvals
      .filter((approval) => approval.step === index)
      .map((approval) => html`<li key="approval ${index}"><${AnsweredApproval} of=${approval} /></li>`);
  const items = steps.flatMap((step, index) => [
    ...approvalsBefore(index),
    html`<${Step} key=${index} step=${step} />`,
  ]);
  return html`<ol class="timeline" aria-label="Steps">${[...items, ...approvalsBefore(steps.length)]}</ol>`;
}
