import { count, dollars, seconds } from "../../core/format.js";
import { html, useState } from "../../core/view.js";
import { Badge, Copy, Place, Problem } from "../../parts/basics.js";
import { listByKind } from "../../parts/hidden.js";
import { Markdown } from "../../parts/markdown.js";
import { regenerate, requestFor } from "./conversation.js";
import { SaveTest } from "./save-test.js";
import { asCurl, asPython } from "./snippets.js";

function figuresOf({ usage, note, cache, cost, ...times }) {
  return [
    note,
    times.seconds && seconds(times.seconds),
    times.firstToken && `first token ${seconds(times.firstToken)}`,
    usage && `${count(usage.prompt_tokens)} in, ${count(usage.completion_tokens)} out`,
    cost !== undefined && (cost === null ? "price not known" : dollars(cost)),
    cache === "hit" && "from the cache",
  ].filter(Boolean);
}

export function Reply({ reply, turnNumber, column, isLast, models }) {
  const [isSaving, setSaving] = useState(false);
  const name = reply.answeredBy ?? reply.model;
  const known = models.find((model) => model.id === name);
  const hidden = listByKind(reply.hidden ?? {});
  const request = () => requestFor(turnNumber, column);
  const isAllText = () => request().messages.every(({ content }) => typeof content === "string");
  const actions = () => html`<div class="row actions">
    ${isLast && html`<button type="button" class="quiet" onClick=${() => regenerate(turnNumber, column)}>Regenerate</button>`}
    ${reply.text && html`<${Copy} text=${() => reply.text}>Copy<//>`}
    <${Copy} text=${() => asCurl(request())}>Copy as curl<//>
    <${Copy} text=${() => asPython(request())}>Copy as Python<//>
    ${reply.text && isAllText() && html`<button type="button" class="quiet" onClick=${() => setSaving(true)}>Save as a test</button>`}
  </div>`;
  return html`<article class="card reply" aria-label="Reply from ${name}" aria-busy=${reply.isOpen}>
    <header class="row">
      <strong>${name}</strong>
      ${known && html`<${Place} remote=${known.remote} />`}
      ${hidden && html`<${Badge} of="Hidden: ${hidden}" tone="good" />`}
    </header>
    ${reply.reasoning && html`<details><summary>Reasoning</summary><${Markdown} text=${reply.reasoning} /></details>`}
    <${Markdown} text=${reply.text} />
    ${reply.isOpen && !reply.text && html`<p class="loading">${reply.reasoning ? "Thinking…" : "Waiting for the model…"}</p>`}
    <${Problem} error=${reply.error} />
    ${!reply.isOpen && html`<footer><p class="muted">${figuresOf(reply).join(" · ")}</p>${actions()}</footer>`}
    ${isSaving && html`<${SaveTest} request=${request()} answer=${reply.text} onClose=${() => setSaving(false)} />`}
  </article>`;
}
