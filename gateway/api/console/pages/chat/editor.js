import { html, useLayoutEffect, useRef } from "../../core/view.js";
import { changed } from "./saving.js";

export const isEditing = (message) => typeof message.edit === "string";

/** The text of an edit is part of the chat from its first letter, so that it is kept like a draft. */
export function setEdit(chat, message, text) {
  message.edit = text;
  changed(chat);
}

/** Edits a turn's or a reply's text. `onSaved` follows a save, and `onResend` adds a button that asks again. */
export function Editor({ chat, message, label, mayBeEmpty, onSaved, onResend, onClose }) {
  const box = useRef();
  useLayoutEffect(() => box.current.focus(), []);
  const isBlank = !mayBeEmpty && !message.edit?.trim();
  function close() {
    setEdit(chat, message, null);
    onClose();
  }
  function apply(next) {
    if (!isEditing(message)) return;
    message.text = message.edit;
    next?.();
    close();
  }
  return html`<div class="stack editor">
    <textarea ref=${box} aria-label=${label} value=${message.edit} onInput=${(event) => setEdit(chat, message, event.target.value)}></textarea>
    <div class="row">
      ${onResend && html`<button type="button" class="primary" disabled=${isBlank} onClick=${() => apply(onResend)}>Save and send</button>`}
      <button type="button" disabled=${isBlank} onClick=${() => apply(onSaved)}>Save</button>
      <button type="button" onClick=${close}>Cancel</button>
    </div>
  </div>`;
}

/** Keeps the keyboard's place when the control that has the focus is about to go. */
export const focusComposer = () => document.querySelector(".composer textarea")?.focus();
