import { percent } from "../../core/format.js";
import { useAction } from "../../core/hooks.js";
import { html, useEffect } from "../../core/view.js";
import { Empty, FilePicker, Hint, Problem } from "../../parts/basics.js";
import { Composer, Feed } from "../../parts/composer.js";
import { isBusy, send, stop } from "./conversation.js";
import { focusComposer } from "./editor.js";
import { Heading } from "./heading.js";
import { attach, Images } from "./images.js";
import { changed } from "./saving.js";
import { Toolbar } from "./toolbar.js";
import { Turn } from "./turn.js";

function Welcome({ model }) {
  const isComing = ["pulling", "loading"].includes(model.state);
  return html`<${Empty} title="Ask anything">
    ${isComing ? html`<${Hint} text=${model.detail} /> ${model.progress && percent(model.progress)}` : "Or press Compare, and see up to three models answer side by side."}
  <//>`;
}

function MessageBox({ chat }) {
  const action = useAction();
  const { draft } = chat.content;
  const addImages = (files) => action.run(() => attach(chat, files));
  function onInput(text) {
    chat.content.draft.text = text;
    changed(chat);
  }
  function removeImage(n) {
    draft.images.splice(n, 1);
    changed(chat);
    focusComposer();
  }
  const onSend = () =>
    action.run(async () => {
      if (chat.attaching) await chat.attaching;
      send(chat);
      focusComposer();
    });
  function onStop() {
    stop(chat);
    focusComposer();
  }
  const above = html`<${Problem} error=${action.error} /><${Images} chat=${chat} ids=${draft.images} onRemove=${removeImage} />`;
  // Stop has a place of its own, so that the second click of a double click on Send cannot land on it.
  return html`<${Composer} label="Message" placeholder="Enter sends. Shift+Enter starts a new line." value=${draft.text}
    onInput=${onInput} onSend=${onSend} onFiles=${addImages} above=${above}>
    <${FilePicker} accept="image/*" multiple onFiles=${addImages}>Add images<//>
    <span class="grow muted" role="status">${chat.attaching ? "Adding…" : ""}</span>
    ${isBusy(chat) && html`<button type="button" onClick=${onStop}>Stop</button>`}
    <button class="primary" aria-disabled=${isBusy(chat)}>Send</button>
  <//>`;
}

export function Workbench({ chat, models, health, onDeleted }) {
  const { turns } = chat.content;
  useEffect(() => {
    function onKeyDown(event) {
      const isForOther = event.isComposing || document.querySelector("dialog[open]");
      if (event.key === "Escape" && !isForOther) stop(chat);
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [chat]);
  return html`<div class="workbench">
    <${Heading} chat=${chat} onDeleted=${onDeleted} />
    <${Toolbar} chat=${chat} models=${models} />
    <${Feed} messages=${turns.length}>
      ${turns.length === 0 && html`<${Welcome} model=${health.local_model} />`}
      ${turns.map((turn) => html`<${Turn} chat=${chat} turn=${turn} isLast=${turn === turns.at(-1)} models=${models} />`)}
    <//>
    <${MessageBox} chat=${chat} />
  </div>`;
}
