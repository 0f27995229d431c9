import { get } from "../core/api.js";
import { count } from "../core/format.js";
import { useData } from "../core/hooks.js";
import { html, useEffect, useRef, useState } from "../core/view.js";
import { Copy, Field, Figures, Loaded, Problem } from "../parts/basics.js";
import { listByKind } from "../parts/hidden.js";

const REFRESH_MS = 5000;
const TYPING_PAUSE_MS = 250;
const MAX_MARKS = 2000;
const ACTIONS = { replace: "Replace it", block: "Refuse the request", local: "Answer locally" };
const NOT_SENT = {
  block: "A remote model gets nothing. A request with this text is refused.",
  local: "A remote model gets nothing. Only a local member of the request's alias may answer.",
};

const EXAMPLE = `Why does the login fail for ada@example.org, whose phone is +44 20 7946 0958?

DATABASE_URL=postgres://shop:Tq7vXw2mKp9z@db.internal:5432/shop
LOG_LEVEL=debug`;

const isOn = (settings) => settings.hide.length > 0 || settings.terms > 0;

/** Scans the text when typing pauses, or the settings change. A result holds the text that it is about, as `sent`. */
function useScan(text, settings) {
  const [state, setState] = useState({});
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    if (!text) return setState({});
    const control = new AbortController();
    async function scan() {
      // Half of a surrogate pair cannot be sent as UTF-8.
      const sent = text.toWellFormed();
      const next = await get("/privacy/scan", { body: { text: sent }, signal: control.signal }).then(
        (result) => ({ data: { ...result, sent } }),
        (error) => ({ error }),
      );
      if (!control.signal.aborted) setState({ ...next, text });
    }
    const timer = setTimeout(scan, TYPING_PAUSE_MS);
    return () => {
      clearTimeout(timer);
      control.abort();
    };
  }, [text, JSON.stringify(settings), attempt]);
  return { ...state, isStale: state.text !== text, retry: () => setAttempt(attempt + 1) };
}

/** Shows the text with each finding marked. Offsets count code points, whereas a string's indexes count UTF-16 units. */
function Marked({ text, found }) {
  const characters = Array.from(text);
  const slice = (start, end) => characters.slice(start, end).join("");
  const pieces = [];
  let position = 0;
  for (const { kind, start, end } of found.slice(0, MAX_MARKS)) {
    pieces.push(slice(position, start), html`<mark data-kind=${kind}>${slice(start, end)}</mark>`);
    position = end;
  }
  return [...pieces, slice(position)];
}

function summarize(found) {
  if (!found.length) return "Nothing was found.";
  const counts = {};
  for (const { kind } of found) counts[kind] = (counts[kind] ?? 0) + 1;
  const limit = found.length > MAX_MARKS ? ` The first ${count(MAX_MARKS)} are marked.` : "";
  return `Found: ${listByKind(counts)}.${limit}`;
}

const Pane = ({ title, toCopy, children }) => html`<div class="card stack">
  <h2>${title}</h2>
  <pre role="region" aria-label=${title} tabindex="0">${children}</pre>
  ${toCopy && html`<div class="row"><${Copy} text=${() => toCopy}>Copy this text<//></div>`}
</div>`;

function Outcome({ scan, settings }) {
  const title = isOn(settings) ? "What a remote model gets" : "What a remote model would get if hiding were on";
  if (isOn(settings) && scan.found.length && settings.action in NOT_SENT) {
    return html`<div class="card stack"><h2>${title}</h2><p>${NOT_SENT[settings.action]}</p></div>`;
  }
  return html`<${Pane} title=${title} toCopy=${scan.text}>${scan.text}<//>`;
}

function Preview({ settings }) {
  const [text, setText] = useState("");
  const { data, error, isStale, retry } = useScan(text, settings);
  const box = useRef();
  function showExample() {
    setText(EXAMPLE);
    box.current.focus();
  }
  let status = "";
  if (text && isStale) status = "Scanning…";
  else if (data) status = summarize(data.found);
  // A browser may save a form's text to restore it, and may send it away to check its spelling or to translate it.
  return html`
    <div class="row spread">
      <h2>Preview</h2>
      ${!text && html`<button type="button" onClick=${showExample}>Show an example</button>`}
    </div>
    <${Field} label="Text to preview">
      <textarea class="sample" ref=${box} value=${text} autocomplete="off" spellcheck=${false} translate=${false} autocapitalize="off"
        placeholder="Paste a prompt, a log or a .env file" onInput=${(event) => setText(event.target.value)}></textarea>
    <//>
    <p class="muted">The text goes only to this Hobgate. No model answers it, and it is not stored.</p>
    <${Problem} error=${error} retry=${retry} />
    <p class="tally" role="status">${status}</p>
    ${
      data &&
      html`<div class="columns preview" translate=${false} aria-busy=${isStale}>
        <${Pane} title="What was found"><${Marked} text=${data.sent} found=${data.found} /><//>
        <${Outcome} scan=${data} settings=${settings} />
      </div>`
    }`;
}

function Settings({ settings }) {
  if (!isOn(settings)) {
    return html`<div class="card asking stack">
      <h2>Hiding is off</h2>
      <p>
        Remote models get your text as it is. To turn hiding on, start the server with${" "}
        <code>hobgate serve --hide secrets,email</code>. The preview below looks for every kind but people's names.
      </p>
    </div>`;
  }
  return html`<${Figures} of=${{
    "Kinds to hide": settings.hide.join(", ") || "None",
    "Terms always hidden": count(settings.terms),
    "Values never hidden": count(settings.allow),
    "When a value is found": ACTIONS[settings.action],
  }} />`;
}

export function Privacy() {
  const settings = useData("/privacy", REFRESH_MS);
  return html`<div class="page">
    <div class="row"><h1>Privacy</h1><span class="muted">What is hidden from remote models</span></div>
    <${Loaded} from=${settings}>${(data) => html`<${Settings} settings=${data} /><${Preview} settings=${data} />`}<//>
  </div>`;
}
