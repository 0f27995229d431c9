import { html, useEffect, useRef, useState } from "../../core/view.js";
import { Action, Badge } from "../../parts/basics.js";

// A new approval can appear under the pointer, between the two clicks of a double click.
const MIN_SHOWN_MS = 1000;
// Marks that hide or reorder text would make a command look like another.
const UNSEEN = /[^\P{C}\n\t]/gu;
const DIFF_CLASSES = { "+": "added", "-": "removed" };

/** This shows the exact command, code or diff. */
function Preview({ text }) {
  const isDiff = /^@@ /m.test(text);
  const lines = text.replace(UNSEEN, (mark) => `\\u{${mark.codePointAt(0).toString(16)}}`).split(/(?<=\n)/);
  const spans = lines.map((line) => html`<span class=${isDiff ? DIFF_CLASSES[line[0]] : null}>${line}</span>`);
  return html`<pre tabindex="0">${spans}</pre>`;
}

function ignoreRepeatedClick(event) {
  if (event.detail > 1) event.stopPropagation();
}

/** This asks about one call. Each call needs a `key` of its own, so that its buttons start out disabled. */
export function Approval({ of: { tool, reason, preview }, onAnswer }) {
  const [isReady, setReady] = useState(false);
  const section = useRef();
  useEffect(() => {
    // The focus was lost with the buttons of the approval before this one.
    if (document.activeElement === document.body) section.current.focus({ preventScroll: true });
    const timer = setTimeout(() => setReady(true), MIN_SHOWN_MS);
    return () => clearTimeout(timer);
  }, []);
  return html`<section class="asking stack" aria-label="Approval" tabindex="-1" ref=${section}>
    <p><strong>${tool}</strong> needs your approval. ${reason}</p>
    <${Preview} text=${preview} />
    <fieldset class="row" disabled=${!isReady} onClickCapture=${ignoreRepeatedClick}>
      <${Action} class="primary" does=${() => onAnswer(true)}>Approve<//>
      <${Action} does=${() => onAnswer(false)}>Deny<//>
    </fieldset>
  </section>`;
}

/** This shows what the user approved or denied earlier. */
export const AnsweredApproval = ({ of: { tool, preview, approved } }) => html`<div class="answered stack">
  <p><${Badge} of=${approved ? "You approved" : "You denied"} tone=${approved ? "good" : "bad"} /> ${tool}</p>
  <${Preview} text=${preview} />
</div>`;
