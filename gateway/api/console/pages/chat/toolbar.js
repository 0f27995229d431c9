import { html, useState } from "../../core/view.js";
import { Field } from "../../parts/basics.js";
import { ModelPicker } from "../../parts/models.js";
import { changed } from "./saving.js";
import { lastSetup, makeId } from "./session.js";

const MAX_COLUMNS = 3;
const SAMPLING = {
  temperature: { label: "Temperature", min: 0, max: 2, step: "any" },
  top_p: { label: "Top p", min: 0, max: 1, step: "any" },
  max_tokens: { label: "Most tokens", min: 1 },
  seed: { label: "Seed" },
};

function changeSetup(chat, fields) {
  chat.content.setup = { ...chat.content.setup, ...fields };
  lastSetup.set(chat.content.setup);
  changed(chat);
}

/**
 * Returns a chat model that no column has under any of its names, or else "" for the user to fill in.
 * One that stays on this machine comes first, and then one from the first column's provider.
 */
function suggestModel(columns, models) {
  const taken = columns.flatMap(({ model }) => models.find(({ id }) => id === model)?.targets ?? [model]);
  const free = models.filter(({ id, kind, targets }) => !kind && !targets && !taken.includes(id));
  const local = free.filter(({ remote }) => !remote);
  const candidates = local.length ? local : free;
  const sibling = candidates.find(({ owned_by }) => taken[0]?.startsWith(`${owned_by}:`));
  return (sibling ?? candidates[0])?.id ?? "";
}

function Settings({ chat }) {
  const { system, sampling } = chat.content.setup;
  function setNumber(name, value) {
    const next = { ...chat.content.setup.sampling, [name]: value };
    if (!Number.isFinite(value)) delete next[name];
    changeSetup(chat, { sampling: next });
  }
  return html`<section class="card stack" aria-label="Settings">
    <${Field} label="System prompt">
      <textarea rows="2" value=${system} onInput=${(event) => changeSetup(chat, { system: event.target.value })}></textarea>
    <//>
    <div class="fields">${Object.entries(SAMPLING).map(
      ([name, { label, ...limits }]) => html`<${Field} label=${label}>
        <input type="number" placeholder="Default" defaultValue=${sampling[name]} ...${limits}
          onInput=${(event) => setNumber(name, event.target.valueAsNumber)} />
      <//>`,
    )}</div>
  </section>`;
}

export function Toolbar({ chat, models }) {
  const [isOpen, setOpen] = useState(false);
  const { columns } = chat.content.setup;
  const setColumns = (next) => changeSetup(chat, { columns: next });
  const compare = () => setColumns([...columns, { id: makeId(), model: suggestModel(columns, models) }]);
  return html`
    <div class="row">
      ${columns.map(
        ({ id, model }, n) => html`<span class="row tight" key=${id}>
          <${ModelPicker} label=${n ? `Model ${n + 1}` : "Model"} models=${models} value=${model}
            onChange=${(next) => setColumns(columns.with(n, { id, model: next }))} />
          ${n > 0 && html`<button type="button" class="quiet" aria-label="Remove ${model || `model ${n + 1}`}" onClick=${() => setColumns(columns.toSpliced(n, 1))}>×</button>`}
        </span>`,
      )}
      ${columns.length < MAX_COLUMNS && html`<button type="button" onClick=${compare}>Compare</button>`}
      <button type="button" class="push" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>Settings</button>
    </div>
    ${columns.some(({ model }) => !model) && html`<p class="muted">No other model is listed. Type the name of one in the empty box.</p>`}
    ${isOpen && html`<${Settings} chat=${chat} />`}`;
}
