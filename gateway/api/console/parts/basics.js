import { words } from "../core/format.js";
import { useAction } from "../core/hooks.js";
import { html, useEffect, useRef, useState } from "../core/view.js";

const TONES = {
  good: ["succeeded", "success", "ready", "installed", "up", "usable", "active", "local", "right", "available"],
  bad: ["failed", "down", "unusable", "wrong", "high", "unavailable"],
  warn: ["waiting_approval", "needs_input", "remote", "gated", "medium"],
  busy: ["running", "queued", "pulling", "loading"],
};

export function Badge({ of, tone = Object.keys(TONES).find((name) => TONES[name].includes(of)) }) {
  return html`<span class="badge ${tone}">${words(of)}</span>`;
}

export const Place = ({ remote }) => html`<${Badge} of=${remote ? "remote" : "local"} />`;

/** The server's messages put commands in backticks. */
export const Hint = ({ text }) => text?.split("`").map((part, n) => (n % 2 ? html`<code>${part}</code>` : part));

export const Problem = ({ error, retry }) =>
  error &&
  html`<p class="problem" role="alert">
    <span><${Hint} text=${error.message} /></span>${retry && html`<button type="button" onClick=${retry}>Try again</button>`}
  </p>`;

export const Empty = ({ title, children }) => html`<div class="empty"><h2>${title}</h2><p>${children}</p></div>`;

/** Shows `children(data)` for what `useData` gave, once it is there. */
export const Loaded = ({ from, children }) => html`
  <${Problem} error=${from.error} retry=${from.reload} />
  ${from.data ? children(from.data) : !from.error && html`<p class="loading" role="status">Loading…</p>`}`;

/** A button that waits for its work, and shows its failure. */
export function Action({ does, children, ...rest }) {
  const { busy, error, run } = useAction();
  return html`
    <button type="button" disabled=${busy} aria-busy=${busy} onClick=${() => run(does)} ...${rest}>${children}</button>
    <${Problem} error=${error} />`;
}

export function Copy({ text, children }) {
  const [isDone, setDone] = useState(false);
  async function copy() {
    if (!navigator.clipboard) throw new Error("A browser copies only on localhost or over HTTPS.");
    await navigator.clipboard.writeText(await text());
    setDone(true);
    setTimeout(() => setDone(false), 1500);
  }
  return html`<${Action} class="quiet" does=${copy}>${isDone ? "Copied" : children}<//>`;
}

export const Field = ({ label, children }) => html`<label class="field"><span>${label}</span>${children}</label>`;

export function FilePicker({ onFiles, children, ...rest }) {
  const input = useRef();
  function picked({ target }) {
    onFiles([...target.files]);
    target.value = "";
  }
  return html`
    <button type="button" onClick=${() => input.current.click()}>${children}</button>
    <input type="file" hidden ref=${input} onChange=${picked} ...${rest} />`;
}

/** `columns` maps each heading to what a row shows under it. A heading that ends in `#` is over numbers. */
export function Table({ label, columns, rows, keyOf }) {
  const kind = (heading) => (heading.endsWith("#") ? "number" : "");
  const title = (heading) => heading.replace(/#$/, "") || html`<span class="unseen">Actions</span>`;
  const entries = Object.entries(columns);
  return html`<div class="table" role="region" aria-label=${label} tabindex="0"><table>
    <thead><tr>${entries.map(([heading]) => html`<th class=${kind(heading)}>${title(heading)}</th>`)}</tr></thead>
    <tbody>${rows.map(
      (row) => html`<tr key=${keyOf?.(row)}>
        ${entries.map(([heading, cell]) => html`<td class=${kind(heading)}>${cell(row)}</td>`)}
      </tr>`,
    )}</tbody>
  </table></div>`;
}

export const Figures = ({ of }) => html`<dl class="figures">
  ${Object.entries(of).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
</dl>`;

export function Dialog({ title, onClose, children }) {
  const dialog = useRef();
  useEffect(() => dialog.current.showModal(), []);
  return html`<dialog ref=${dialog} aria-label=${title} onClose=${onClose}>
    <header class="row spread">
      <h2>${title}</h2><button type="button" class="quiet" onClick=${() => dialog.current.close()}>Close</button>
    </header>
    ${children}
  </dialog>`;
}

/** `tabs` maps each name to its address. */
export const Tabs = ({ label, tabs, current }) => html`<nav class="tabs" aria-label=${label}>
  ${Object.entries(tabs).map(([name, href]) => html`<a href=${href} aria-current=${name === current ? "page" : null}>${name}</a>`)}
</nav>`;
