import { count, dollars, seconds } from "../../core/format.js";
import { html, useState } from "../../core/view.js";
import { Action, Badge, Copy, Place, Problem } from "../../parts/basics.js";
import { listByKind } from "../../parts/hidden.js";
import { Markdown } from "../../parts/markdown.js";
import { regenerate, removeReply, showVersion } from "./conversation.js";
import { Editor, focusComposer, isEditing, setEdit } from "./editor.js";
import { listMessages, listVersions, requestFor } from "./history.js";
import { SaveTest } from "./save-test.js";
import { asCurl, asPython } from "./snippets.js";

function figuresOf(reply) {
  const hasUsage = typeof reply.prompt_tokens === "number";
  return [
    reply.unfinished && "Unfinished",
    reply.edited && "Edited",
    reply.note,
    reply.seconds && seconds(reply.seconds),
    reply.first_token_seconds && `first token ${seconds(reply.first_token_seconds)}`,
    hasUsage && `${count(reply.prompt_tokens)} in, ${count(reply.completion_tokens)} out`,
    reply.cost === null && "price not known",
    typeof reply.cost === "number" && dollars(reply.cost),
    reply.cache === "hit" && "from the cache",
  ].filter(Boolean);
}

function Versions({ chat, turn, reply }) {
  const versions = listVersions(turn, reply);
  if (versions.length < 2) return null;
  const place = versions.indexOf(reply);
  const step = (by) => () => showVersion(chat, turn, versions.at((place + by) % versions.length));
  return html`<span class="row tight push">
    <button type="button" class="quiet" aria-label="Previous version" onClick=${step(-1)}>‹</button>
    <span class="muted">${place + 1} of ${versions.length}</span>
    <button type="button" class="quiet" aria-label="Next version" onClick=${step(1)}>›</button>
  </span>`;
}

function Actions({ chat, turn, reply, isLast }) {
  const [testRequest, setTestRequest] = useState(null);
  const request = () => requestFor(chat, turn, reply);
  const canBeTest = reply.text && listMessages(chat, turn, reply).every(({ images }) => !images.length);
  function remove() {
    if (reply.text && !confirm("Remove this reply?")) return;
    removeReply(chat, turn, reply);
    focusComposer();
  }
  function askAgain() {
    regenerate(chat, turn, reply);
    focusComposer();
  }
  return html`<div class="row actions">
    ${isLast && html`<button type="button" class="quiet" onClick=${askAgain}>Regenerate</button>`}
    ${reply.text && html`<${Copy} text=${() => reply.text}>Copy<//>`}
    <button type="button" class="quiet" aria-label="Edit reply" onClick=${() => setEdit(chat, reply, reply.text)}>Edit</button>
    <button type="button" class="quiet" aria-label="Remove reply" onClick=${remove}>Remove</button>
    <${Copy} text=${async () => asCurl(await request())}>Copy as curl<//>
    <${Copy} text=${async () => asPython(await request())}>Copy as Python<//>
    ${canBeTest && html`<${Action} class="quiet" does=${async () => setTestRequest(await request())}>Save as a test<//>`}
    ${testRequest && html`<${SaveTest} request=${testRequest} answer=${reply.text} onClose=${() => setTestRequest(null)} />`}
  </div>`;
}

export function Reply({ chat, turn, reply, isLast, models }) {
  const isArriving = chat.underWay.has(reply);
  const name = reply.answered_by ?? reply.model;
  const known = models.find((model) => model.id === name);
  const hidden = listByKind(reply.hidden ?? {});
  const failure = chat.failures.get(reply) ?? reply.error;
  const markEdited = () => Object.assign(reply, { edited: true, unfinished: false, error: null });
  const editor = html`<${Editor} chat=${chat} message=${reply} label="Edited reply" onSaved=${markEdited} onClose=${focusComposer} />`;
  const footer = html`<footer>
    <p class="muted">${figuresOf(reply).join(" · ")}</p>
    <${Actions} chat=${chat} turn=${turn} reply=${reply} isLast=${isLast} />
  </footer>`;
  return html`<article class="card reply" aria-label="Reply from ${name}" aria-busy=${isArriving}>
    <header class="row">
      <strong>${name}</strong>
      ${known && html`<${Place} remote=${known.remote} />`}
      ${hidden && html`<${Badge} of="Hidden: ${hidden}" tone="good" />`}
      ${!isArriving && html`<${Versions} chat=${chat} turn=${turn} reply=${reply} />`}
    </header>
    ${reply.without_images && html`<p class="warning">The request failed with this chat's earlier images, so it was sent without them.</p>`}
    ${reply.reasoning && html`<details><summary>Thinking</summary><${Markdown} text=${reply.reasoning} /></details>`}
    ${isEditing(reply) ? editor : html`<${Markdown} text=${reply.text} />`}
    ${isArriving && !reply.text && html`<p class="loading">${reply.reasoning ? "Thinking…" : "Waiting for the model…"}</p>`}
    ${!isArriving && reply.unfinished && !reply.text && html`<p class="muted">The page was closed or reloaded before the answer began.</p>`}
    <${Problem} error=${failure ? { message: failure } : null} />
    ${!isArriving && !isEditing(reply) && footer}
  </article>`;
}
