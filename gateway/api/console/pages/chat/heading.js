import { submitting, useAction } from "../../core/hooks.js";
import { html, useState } from "../../core/view.js";
import { Action, Dialog, Field, Problem } from "../../parts/basics.js";
import { exportChat } from "./export.js";
import { deleteChat, renameChat } from "./loading.js";
import { save } from "./saving.js";
import { isEmpty, redraw } from "./session.js";

function Rename({ chat, onClose }) {
  const action = useAction();
  const rename = submitting(({ title }, form) =>
    action.run(async () => {
      await renameChat(chat, title);
      form.closest("dialog").close();
    }),
  );
  return html`<${Dialog} title="Rename this chat" onClose=${onClose}>
    <form class="stack" onSubmit=${rename}>
      <${Field} label="Title"><input name="title" required autofocus maxlength="200" defaultValue=${chat.title} /><//>
      <${Problem} error=${action.error} />
      <button class="primary" disabled=${action.busy}>Save</button>
    </form>
  <//>`;
}

const Export = ({ chat, onClose }) => html`<${Dialog} title="Export this chat" onClose=${onClose}>
  <p>Both files hold the images. Markdown is for reading, and JSON also has the settings and every version of a reply.</p>
  <div class="row">
    <${Action} does=${() => exportChat(chat, "md")}>Markdown<//>
    <${Action} does=${() => exportChat(chat, "json")}>JSON<//>
  </div>
<//>`;

function CopyNotice({ chat }) {
  function dismiss() {
    chat.copiedFrom = null;
    redraw();
  }
  return html`<p class="row spread warning" role="alert">
    This chat was changed or deleted in another tab, so this tab's version goes on as a copy. Nothing was overwritten.
    <button type="button" class="quiet" onClick=${dismiss}>Dismiss</button>
  </p>`;
}

function describeSaving(chat) {
  if (chat.saveError) return "Not saved";
  return chat.isUnsaved || chat.saving ? "Saving…" : "Saved";
}

/** Shows the chat's title and whether it is saved, with what can be done to the whole chat. */
export function Heading({ chat, onDeleted }) {
  const [dialog, setDialog] = useState(null);
  const close = () => setDialog(null);
  const exists = Boolean(chat.title) || !isEmpty(chat.content);
  async function remove() {
    if (!confirm(`Delete "${chat.title || "New chat"}" and its images? This cannot be undone.`)) return;
    await deleteChat(chat);
    onDeleted();
  }
  const failure = chat.saveError && {
    message: `This chat is not saved, so keep this tab open. ${chat.saveError.message}`,
  };
  return html`
    <div class="row tight chat-heading">
      <h1 class="clipped">${chat.title || "New chat"}</h1>
      ${
        exists &&
        html`<span class="muted saving">${describeSaving(chat)}</span>
        <button type="button" class="quiet" onClick=${() => setDialog("rename")}>Rename</button>
        <button type="button" class="quiet" onClick=${() => setDialog("export")}>Export</button>
        <${Action} class="quiet" does=${remove}>Delete<//>`
      }
    </div>
    <${Problem} error=${failure} retry=${() => save(chat)} />
    ${chat.copiedFrom && html`<${CopyNotice} chat=${chat} />`}
    ${dialog === "rename" && html`<${Rename} chat=${chat} onClose=${close} />`}
    ${dialog === "export" && html`<${Export} chat=${chat} onClose=${close} />`}`;
}
