import { request } from "../../core/api.js";
import { seconds } from "../../core/format.js";
import { submitting, useAction } from "../../core/hooks.js";
import { html, useEffect, useRef, useState } from "../../core/view.js";
import { Dialog, Field, Place, Problem } from "../../parts/basics.js";

const MAX_ANSWER_TOKENS = 1024;
const MAX_FILE_MB = 20;
const DOCUMENTS = "Gulls nest on the cliffs.\nParis is the capital of France.\nThe tide turns at noon.";

const Text = ({ label, name, example }) =>
  html`<${Field} label=${label}><textarea name=${name} required defaultValue=${example}></textarea><//>`;

function Sound({ blob }) {
  const [address, setAddress] = useState();
  useEffect(() => {
    const created = URL.createObjectURL(blob);
    setAddress(created);
    return () => URL.revokeObjectURL(created);
  }, [blob]);
  return html`<audio controls autoplay aria-label="The spoken text" src=${address}></audio>`;
}

function checkSize(file) {
  if (file.size > MAX_FILE_MB * 1e6) throw new Error(`${file.name} is over ${MAX_FILE_MB} MB. Choose a smaller file.`);
}

const readDataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });

async function ask(send, model, { prompt, image }) {
  checkSize(image);
  const url = image.name && (await readDataUrl(image));
  const parts = [
    { type: "text", text: prompt },
    { type: "image_url", image_url: { url } },
  ];
  const messages = [{ role: "user", content: url ? parts : prompt }];
  const response = await send("/v1/chat/completions", { model, messages, max_tokens: MAX_ANSWER_TOKENS });
  const [{ message, finish_reason }] = (await response.json()).choices;
  return html`
    ${url && html`<img src=${url} alt=${image.name} />`}
    <p class="plain">${message.content || message.refusal || "The model gave no text."}</p>
    ${finish_reason === "length" && html`<p class="warning">The answer was cut off at its limit of tokens.</p>`}`;
}

async function speak(send, model, { input, voice }) {
  const response = await send("/v1/audio/speech", { model, input, voice, response_format: "mp3" });
  // The type is our own, so that a browser never shows a provider's bytes as a page of ours.
  return html`<${Sound} blob=${new Blob([await response.arrayBuffer()], { type: "audio/mpeg" })} />`;
}

async function transcribe(send, model, { file }) {
  checkSize(file);
  const form = new FormData();
  form.set("model", model);
  form.set("file", file);
  const { text } = await (await send("/v1/audio/transcriptions", form)).json();
  return html`<p class="plain">${text || "The model heard no words."}</p>`;
}

async function rerank(send, model, { query, lines }) {
  const documents = lines.split(/\r?\n/).filter((line) => line.trim());
  const { results } = await (await send("/v1/rerank", { model, query, documents })).json();
  const item = ({ index, relevance_score }) =>
    html`<li>${documents[index]} <span class="badge">${relevance_score.toFixed(3)}</span></li>`;
  return html`<ol>${results.map(item)}</ol>`;
}

async function compare(send, model, { first, second }) {
  const { data } = await (await send("/v1/embeddings", { model, input: [first, second] })).json();
  const [a, b] = data.map((item) => item.embedding);
  const dot = (left, right) => left.reduce((sum, value, index) => sum + value * right[index], 0);
  const similarity = dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
  return html`<p>The cosine similarity is ${similarity.toFixed(3)}, over ${a.length} dimensions.</p>`;
}

/** Each kind of model has a form, and a `run` that sends the form's fields and returns what to show. */
const TRIALS = {
  chat: {
    verb: "Ask",
    run: ask,
    Fields: () => html`
      <${Field} label="Prompt"><textarea name="prompt" required placeholder="What is in this picture?"></textarea><//>
      <${Field} label="Image, if the model sees"><input type="file" name="image" accept="image/*" /><//>`,
  },
  "text-to-speech": {
    verb: "Speak",
    run: speak,
    Fields: () => html`
      <${Text} label="Text" name="input" example="The tide turns at noon." />
      <${Field} label="Voice"><input name="voice" required defaultValue="alloy" /><//>`,
  },
  speech: {
    verb: "Transcribe",
    run: transcribe,
    Fields: () =>
      html`<${Field} label="Recording"><input type="file" name="file" required accept="audio/*,video/*" /><//>`,
  },
  rerank: {
    verb: "Rank",
    run: rerank,
    Fields: () => html`
      <${Text} label="Query" name="query" example="What is the capital of France?" />
      <${Text} label="Documents, one a line" name="lines" example=${DOCUMENTS} />`,
  },
  embedding: {
    verb: "Compare",
    run: compare,
    Fields: () => html`
      <${Text} label="One text" name="first" example="The cat sleeps on the sofa." />
      <${Text} label="Another text" name="second" example="A kitten naps on the couch." />`,
  },
};

/** `model` has `id`, `kind` and `remote`. A kind that cannot be tried gets no button. */
export const TryButton = ({ model, onTry }) =>
  model.kind in TRIALS &&
  html`<button type="button" aria-label="Try ${model.id}" onClick=${() => onTry(model)}>Try</button>`;

/** Sends one request to a model, past the cache. Closing the dialog cancels the request. */
export function Trial({ model, onClose }) {
  const { verb, run, Fields } = TRIALS[model.kind];
  const [result, setResult] = useState(null);
  const action = useAction();
  const control = useRef(new AbortController()).current;
  useEffect(() => () => control.abort(), []);
  const send = (path, body) =>
    request(path, { body, headers: { "cache-control": "no-store" }, signal: control.signal });
  async function submit(fields) {
    setResult(null);
    const start = performance.now();
    const view = await run(send, model.id, fields);
    setResult({ view, duration: (performance.now() - start) / 1000 });
  }
  // The button is not disabled while it waits, since it would then lose the keyboard's focus.
  const onSubmit = submitting((fields) => action.busy || action.run(() => submit(fields)));
  return html`<${Dialog} title="Try ${model.id}" onClose=${onClose}>
    <form class="trial stack" onSubmit=${onSubmit}>
      <${Fields} />
      <div class="row">
        <button class="primary" aria-disabled=${action.busy}>${verb}</button>
        <${Place} remote=${model.remote} />
        ${model.remote && html`<span class="muted">This leaves the machine, and may cost money.</span>`}
      </div>
      <${Problem} error=${action.error} />
      <div class="stack" role="status">
        ${action.busy && html`<p class="loading">Waiting for the model…</p>`}
        ${result && html`${result.view}<p class="muted">It took ${seconds(result.duration)}.</p>`}
      </div>
    </form>
  <//>`;
}
