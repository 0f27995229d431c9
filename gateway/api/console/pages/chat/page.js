import { percent } from "../../core/format.js";
import { useAction } from "../../core/hooks.js";
import { html, useState } from "../../core/view.js";
import { Empty, Field, FilePicker, Hint, Problem } from "../../parts/basics.js";
import { Composer, Feed } from "../../parts/composer.js";
import { ModelPicker, useModels } from "../../parts/models.js";
import { send, setup, stop, turns } from "./conversation.js";
import { Reply } from "./reply.js";

const MOST_MODELS = 3;
const MOST_IMAGES = 10;
const LARGEST_IMAGE = 20_000_000;
const SAMPLING = {
  temperature: { label: "Temperature", min: 0, max: 2, step: "any" },
  top_p: { label: "Top p", min: 0, max: 1, step: "any" },
  max_tokens: { label: "Most tokens", min: 1 },
  seed: { label: "Seed" },
};

const change = (fields) => setup.set({ ...setup.get(), ...fields });

function readImage(file) {
  if (!file.type.startsWith("image/") || file.size > LARGEST_IMAGE) {
    throw new Error(`${file.name} is not an image of up to 20 MB.`);
  }
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result) });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

function Settings({ system, sampling }) {
  const setNumber = (name) => (event) =>
    change({ sampling: { ...sampling, [name]: event.target.value === "" ? undefined : Number(event.target.value) } });
  return html`<section class="card stack" aria-label="Settings">
    <${Field} label="System prompt">
      <textarea rows="2" value=${system} onInput=${(event) => change({ system: event.target.value })}></textarea>
    <//>
    <div class="fields">${Object.entries(SAMPLING).map(
      ([name, { label, ...limits }]) => html`<${Field} label=${label}>
        <input type="number" placeholder="Default" defaultValue=${sampling[name]} onInput=${setNumber(name)} ...${limits} />
      <//>`,
    )}</div>
  </section>`;
}

function Toolbar({ models }) {
  const [chosen, [isOpen, setOpen]] = [setup.use(), useState(false)];
  const names = chosen.models;
  const another = () => models.find(({ id }) => id.includes(":") && !names.includes(id))?.id ?? "default";
  function clear() {
    stop();
    turns.set([]);
  }
  return html`
    <div class="row">
      ${names.map(
        (name, n) => html`<span class="row tight">
          <${ModelPicker} label=${n ? `Model ${n + 1}` : "Model"} models=${models} value=${name}
            onChange=${(next) => change({ models: names.with(n, next) })} />
          ${n > 0 && html`<button type="button" class="quiet" aria-label="Remove ${name}" onClick=${() => change({ models: names.toSpliced(n, 1) })}>×</button>`}
        </span>`,
      )}
      ${names.length < MOST_MODELS && html`<button type="button" onClick=${() => change({ models: [...names, another()] })}>Compare</button>`}
      <button type="button" class="push" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>Settings</button>
      <button type="button" onClick=${clear}>New chat</button>
    </div>
    ${isOpen && html`<${Settings} ...${chosen} />`}`;
}

const Turn = ({ turn, ...rest }) => html`<section class="turn">
  <div class="asked plain">${turn.images.map((src) => html`<img class="thumb" src=${src} alt="Attached" />`)}${turn.text}</div>
  <div class="columns">${turn.replies.map((reply, column) => html`<${Reply} reply=${reply} column=${column} ...${rest} />`)}</div>
</section>`;

function Welcome({ model }) {
  const isComing = ["pulling", "loading"].includes(model.state);
  return html`<${Empty} title="Ask anything">
    ${isComing ? html`<${Hint} text=${model.detail} /> ${model.progress && percent(model.progress)}` : "Or press Compare, and see up to three models answer side by side."}
  <//>`;
}

export function Chat({ health }) {
  const [all, models, [images, setImages], attaching] = [turns.use(), useModels(), useState([]), useAction()];
  const isBusy = all.at(-1)?.replies.some((reply) => reply.isOpen);
  const attach = (files) =>
    attaching.run(async () => {
      if (images.length + files.length > MOST_IMAGES) throw new Error(`A message takes up to ${MOST_IMAGES} images.`);
      setImages([...images, ...(await Promise.all(files.map(readImage)))]);
    });
  function onSend(text) {
    if (isBusy || !(text.trim() || images.length)) return false;
    send(text, images);
    setImages([]);
    return true;
  }
  const attached = html`<${Problem} error=${attaching.error} /><div class="row">${images.map(
    (
      src,
      n,
    ) => html`<button type="button" class="quiet" aria-label="Remove image ${n + 1}" onClick=${() => setImages(images.toSpliced(n, 1))}>
      <img class="thumb" src=${src} alt="" />
    </button>`,
  )}</div>`;
  return html`<div class="workbench" onKeyDown=${(event) => event.key === "Escape" && stop()}>
    <h1 class="unseen">Chat</h1>
    <${Toolbar} models=${models} />
    <${Feed}>
      ${all.length === 0 && html`<${Welcome} model=${health.local_model} />`}
      ${all.map((turn, n) => html`<${Turn} turn=${turn} turnNumber=${n} isLast=${n === all.length - 1} models=${models} />`)}
    <//>
    <${Composer} label="Message" placeholder="Enter sends. Shift+Enter starts a new line." onSend=${onSend} onFiles=${attach} above=${attached}>
      <${FilePicker} accept="image/*" multiple onFiles=${attach}>Add images<//>
      ${isBusy ? html`<button key="stop" type="button" class="push" onClick=${stop}>Stop</button>` : html`<button key="send" class="primary push">Send</button>`}
    <//>
  </div>`;
}
