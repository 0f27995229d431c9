import { html } from "../../core/view.js";
import { isBusy, removeTurn, resend } from "./conversation.js";
import { Editor, focusComposer, isEditing, setEdit } from "./editor.js";
import { listShown } from "./history.js";
import { Images } from "./images.js";
import { Reply } from "./reply.js";
import { changed } from "./saving.js";

export function Turn({ chat, turn, isLast, models }) {
  const isIdle = !isBusy(chat);
  const shown = listShown(turn);
  function remove() {
    if (!confirm("Remove this message and its replies?")) return;
    removeTurn(chat, turn);
    focusComposer();
  }
  function removeImage(n) {
    if (turn.images.length === 1 && !turn.text.trim()) return remove();
    if (!confirm("Remove this image from the chat?")) return;
    turn.images.splice(n, 1);
    changed(chat);
    focusComposer();
  }
  const onResend = isLast && isIdle ? () => resend(chat, turn) : null;
  const editor = html`<${Editor} chat=${chat} message=${turn} label="Edited message" mayBeEmpty=${turn.images.length > 0}
    onResend=${onResend} onClose=${focusComposer} />`;
  const actions = html`<div class="row actions asked-actions">
    ${onResend && !shown.length && html`<button type="button" class="quiet" onClick=${onResend}>Send again</button>`}
    <button type="button" class="quiet" aria-label="Edit message" onClick=${() => setEdit(chat, turn, turn.text)}>Edit</button>
    <button type="button" class="quiet" aria-label="Remove message" disabled=${!isIdle} onClick=${remove}>Remove</button>
  </div>`;
  return html`<section class="turn">
    <div class="asked ${isEditing(turn) ? "editing" : ""}">
      <${Images} chat=${chat} ids=${turn.images} onRemove=${removeImage} />
      ${isEditing(turn) ? editor : html`<p class="plain">${turn.text}</p>`}
    </div>
    ${!isEditing(turn) && actions}
    <div class="columns">${shown.map(
      (reply) =>
        html`<${Reply} key=${reply.column} chat=${chat} turn=${turn} reply=${reply} isLast=${isLast} models=${models} />`,
    )}</div>
  </section>`;
}
