import { download, request } from "../../core/api.js";
import { count } from "../../core/format.js";
import { html, useEffect, useState } from "../../core/view.js";
import { Action, Dialog, Loaded } from "../../parts/basics.js";
import { Markdown } from "../../parts/markdown.js";

const PICTURE = /\.(png|jpe?g|gif|webp)$/i;
const READABLE = /\.(md|txt|csv|json|log)$/i;
const MOST_PICTURES = 30;
const LARGEST_SHOWN = 10_000_000;
// Marks that hide or reorder text would make a command look like another.
const UNSEEN = /[^\P{C}\n\t]/gu;

/** The exact command, code or diff that waits. */
export function Approval({ of: { tool, reason, preview }, onAnswer }) {
  const isDiff = /^@@ /m.test(preview);
  const kind = (line) => (isDiff && { "+": "added", "-": "removed" }[line[0]]) || "";
  const lines = preview.replace(UNSEEN, (mark) => `\\u{${mark.codePointAt(0).toString(16)}}`).split(/(?<=\n)/);
  return html`<section class="asking stack" aria-label="Approval">
    <p><strong>${tool}</strong> needs your approval. ${reason}</p>
    <pre>${lines.map((line) => html`<span class=${kind(line)}>${line}</span>`)}</pre>
    <div class="row">
      <${Action} class="primary" does=${() => onAnswer(true)}>Approve<//>
      <${Action} does=${() => onAnswer(false)}>Deny<//>
    </div>
  </section>`;
}

/** Each picture's name and its `blob:` address. An `img` cannot carry the key. */
function usePictures(files) {
  const [pictures, setPictures] = useState(new Map());
  const wanted = files.filter((file) => PICTURE.test(file.name) && file.bytes <= LARGEST_SHOWN).slice(0, MOST_PICTURES);
  useEffect(() => {
    const load = async ({ name, url }) => [name, URL.createObjectURL(await (await request(url)).blob())];
    const loading = Promise.allSettled(wanted.map(load)).then(
      (all) => new Map(all.flatMap(({ value }) => (value ? [value] : []))),
    );
    loading.then(setPictures);
    return () => loading.then((old) => old.forEach(URL.revokeObjectURL));
  }, [JSON.stringify(wanted)]);
  return pictures;
}

function Reader({ file, pictures, onClose }) {
  const [state, setState] = useState({});
  useEffect(() => {
    request(file.url)
      .then(async (response) => setState({ data: { text: await response.text() } }))
      .catch((error) => setState({ error }));
  }, []);
  const view = ({ text }) =>
    file.name.endsWith(".md") ? html`<${Markdown} text=${text} pictures=${pictures} />` : html`<pre>${text}</pre>`;
  return html`<${Dialog} title=${file.name} onClose=${onClose}><${Loaded} from=${state}>${view}<//><//>`;
}

export function Artifacts({ files }) {
  const [pictures, [open, setOpen]] = [usePictures(files), useState(null)];
  const isReadable = (file) => READABLE.test(file.name) && file.bytes <= LARGEST_SHOWN;
  const shown = (file) => html`<figure key=${file.name}>
    ${pictures.has(file.name) && html`<img src=${pictures.get(file.name)} alt=${file.name} />`}
    <figcaption class="row tight">
      ${file.name}<span class="muted">${count(file.bytes)} bytes</span>
      ${isReadable(file) && html`<button type="button" class="quiet" aria-label="Read ${file.name}" onClick=${() => setOpen(file)}>Read</button>`}
      <${Action} class="quiet" aria-label="Download ${file.name}" does=${() => download(file.url, file.name)}>Download<//>
    </figcaption>
  </figure>`;
  return html`
    ${files.length > 0 && html`<div class="artifacts">${files.map(shown)}</div>`}
    ${open && html`<${Reader} file=${open} pictures=${pictures} onClose=${() => setOpen(null)} />`}`;
}
