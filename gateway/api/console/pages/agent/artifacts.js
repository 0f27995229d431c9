import { download, request, retrying } from "../../core/api.js";
import { count } from "../../core/format.js";
import { useAction } from "../../core/hooks.js";
import { html, useEffect, useState } from "../../core/view.js";
import { Action, Dialog, Loaded, Problem } from "../../parts/basics.js";
import { Markdown } from "../../parts/markdown.js";

const PICTURE = /\.(png|jpe?g|gif|webp|svg)$/i;
const READABLE = /\.(md|txt|csv|json|log)$/i;
const MAX_PICTURES = 30;
const MAX_SHOWN_BYTES = 10_000_000;

const isReadable = (file) => READABLE.test(file.name) && file.bytes <= MAX_SHOWN_BYTES;

/** An SVG file gets a `data:` address, since one with the console's origin could be opened as a page of ours. */
async function loadPicture({ name, url }) {
  const blob = await (await request(url)).blob();
  if (!/\.svg$/i.test(name)) return [name, URL.createObjectURL(blob)];
  return [name, `data:image/svg+xml,${encodeURIComponent(await blob.text())}`];
}

/** This gives each picture's name and an address for it. An `img` cannot carry the key. */
function usePictures(files) {
  const [pictures, setPictures] = useState(new Map());
  const wanted = files
    .filter((file) => PICTURE.test(file.name) && file.bytes <= MAX_SHOWN_BYTES)
    .slice(0, MAX_PICTURES);
  useEffect(() => {
    const control = new AbortController();
    const load = (file) => retrying(() => loadPicture(file), control.signal);
    const loading = Promise.allSettled(wanted.map(load)).then(
      (all) => new Map(all.flatMap(({ value }) => (value ? [value] : []))),
    );
    loading.then((loaded) => control.signal.aborted || setPictures(loaded));
    return () => {
      control.abort();
      loading.then((old) => old.forEach(URL.revokeObjectURL));
    };
  }, [JSON.stringify(wanted)]);
  return pictures;
}

/** A model names a file as `artifact:plot.png`, by a path that ends in its name, or by the name alone. */
function findFile(files, address) {
  const path = address.replace(/^artifact:/, "");
  const names = (name) => [name, encodeURI(name)];
  const exact = files.find((file) => names(file.name).includes(path));
  return exact ?? files.findLast((file) => names(file.name).some((name) => path.endsWith(`/${name}`)));
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** This is Markdown in which a link to one of `files` opens that file, and an image of one is shown. */
function LinkedMarkdown({ text, files, pictures, onOpen }) {
  function replaceLink({ address, label, isImage }) {
    const file = findFile(files, address);
    if (!file) return new Text(`${label} (not among this run's files)`);
    if (isImage && pictures.has(file.name)) return element("img", { src: pictures.get(file.name), alt: label });
    return element("button", { type: "button", className: "link", textContent: label, onclick: () => onOpen(file) });
  }
  const names = files.map((file) => file.name).join("\n");
  return html`<${Markdown} key="${pictures.size} ${names}" text=${text} replaceLink=${replaceLink} />`;
}

function TextFile({ file, ...linking }) {
  const [state, setState] = useState({});
  useEffect(() => {
    const control = new AbortController();
    async function load() {
      try {
        const response = await request(file.url);
        setState({ data: { text: await response.text() } });
      } catch (error) {
        setState({ error });
        throw error;
      }
    }
    retrying(load, control.signal).catch(() => {});
    return () => control.abort();
  }, []);
  const view = ({ text }) =>
    file.name.endsWith(".md")
      ? html`<${LinkedMarkdown} text=${text} ...${linking} />`
      : html`<pre tabindex="0">${text}</pre>`;
  return html`<${Loaded} from=${state}>${view}<//>`;
}

/** This shows an `answer`, then its children, and then the files that the tools have made. */
export function Artifacts({ files, answer, children }) {
  const pictures = usePictures(files);
  const [open, setOpen] = useState(null);
  const action = useAction();
  function onOpen(file) {
    if (pictures.has(file.name) || isReadable(file)) setOpen(file);
    else action.run(() => download(file.url, file.name));
  }
  const linking = { files, pictures, onOpen };
  const picture = (file) => pictures.has(file.name) && html`<img src=${pictures.get(file.name)} alt=${file.name} />`;
  const figure = (file) => html`<figure key=${file.name}>
    ${picture(file)}
    <figcaption class="row tight">
      ${file.name}<span class="muted">${count(file.bytes)} bytes</span>
      ${isReadable(file) && html`<button type="button" class="quiet" aria-label="Read ${file.name}" onClick=${() => setOpen(file)}>Read</button>`}
      <${Action} class="quiet" aria-label="Download ${file.name}" does=${() => download(file.url, file.name)}>Download<//>
    </figcaption>
  </figure>`;
  return html`
    ${answer && html`<${LinkedMarkdown} text=${answer} ...${linking} />`}
    ${children}
    <${Problem} error=${action.error} />
    ${files.length > 0 && html`<div class="artifacts">${files.map(figure)}</div>`}
    ${
      open &&
      html`<${Dialog} title=${open.name} onClose=${() => setOpen(null)}>
        ${picture(open) || html`<${TextFile} key=${open.name} file=${open} ...${linking} />`}
      <//>`
    }`;
}
