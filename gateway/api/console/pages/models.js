import { at, post, remove } from "../core/api.js";
import { count, dollars, megabytes, seconds } from "../core/format.js";
import { submitting, useAction, useData } from "../core/hooks.js";
import { html, useEffect, useState } from "../core/view.js";
import { Action, Badge, Empty, Field, Figures, Hint, Loaded, Place, Problem, Table } from "../parts/basics.js";

const Reason = ({ text }) => text && html`<p class="wide muted"><${Hint} text=${text} /></p>`;
const priceOf = ({ input, output }) =>
  input === 0 && output === 0 ? "Free" : `${dollars(input)} / ${dollars(output)}`;

function Inventory({ models, reload }) {
  const probe = (names) => post("/probes", { models: names, force: true }).then(reload);
  const stateOf = ({ usable }) => (usable === null ? "not_probed" : usable ? "usable" : "unusable");
  const columns = {
    Model: (model) => html`<strong>${model.model}</strong>`,
    Runs: (model) => html`<${Place} remote=${model.remote} />`,
    Kind: (model) => model.kind,
    State: (model) => html`<${Badge} of=${stateOf(model)} /><${Reason} text=${model.reason} />`,
    "Probe time#": (model) => seconds(model.probe?.usable ? model.probe.latency_ms / 1000 : null),
    "Context#": (model) => count(model.context_tokens),
    "Per million, in / out#": (model) => priceOf(model.price),
    "": ({ model, kind }) =>
      ["chat", "embedding"].includes(kind) &&
      html`<${Action} aria-label="Probe ${model}" does=${() => probe([model])}>Probe<//>`,
  };
  if (!models.length)
    return html`<${Empty} title="No model is here yet">Pull one below, or start Ollama or LM Studio.<//>`;
  return html`
    <div class="row spread"><h2>Inventory</h2><${Action} does=${() => probe(null)}>Probe all<//></div>
    <${Table} label="Inventory" columns=${columns} rows=${models} keyOf=${(model) => model.model} />`;
}

function Library({ onChange }) {
  const [[isPulling, setPulling], action] = [useState(false), useAction()];
  const library = useData("/local/models", isPulling ? 500 : 0);
  const states = library.data?.data.map((model) => model.state).join();
  useEffect(() => {
    setPulling(Boolean(states?.match(/pulling|loading/)));
    if (states) onChange();
  }, [states]);
  const pull = (name) => post("/local/models", { name }).then(library.reload);
  const discard = (name) =>
    confirm(`Delete ${name} from this machine?`) && remove(at`/local/models/${name}`).then(library.reload);
  const columns = {
    Model: (model) => html`<strong>${model.id}</strong><${Reason} text=${model.summary} />`,
    "Download#": (model) => megabytes(model.download_mb),
    "Memory#": (model) => megabytes(model.memory_mb),
    State: ({ id, state, progress, detail }) => html`<${Badge} of=${state} />
      ${state === "pulling" && html`<progress aria-label="Pulling ${id}" value=${progress ?? 0}></progress>`}
      ${["pulling", "failed"].includes(state) && html`<${Reason} text=${detail} />`}`,
    "": ({ id, folder, state }) =>
      folder || state === "pulling"
        ? html`<${Action} class="quiet" aria-label="Delete ${id}" does=${() => discard(id)}>Delete<//>`
        : html`<${Action} aria-label="Pull ${id}" does=${() => pull(id)}>Pull<//>`,
  };
  return html`
    <h2>Models that Hobgate runs itself</h2>
    <${Loaded} from=${library}>
      ${({ data }) => html`<${Table} label="Local models" columns=${columns} rows=${data} keyOf=${(model) => model.id} />`}
    <//>
    <form class="row end" onSubmit=${submitting(({ name }) => action.run(() => pull(name.trim())))}>
      <${Field} label="Another, from Hugging Face"><input name="name" required placeholder="owner/repository" /><//>
      <button disabled=${action.busy}>Pull by name</button>
    </form>
    <${Problem} error=${action.error} />`;
}

const PROVIDER_COLUMNS = {
  Provider: (provider) => html`<strong>${provider.title}</strong> <code>${provider.prefix}:</code>`,
  Runs: (provider) => html`<${Place} remote=${provider.remote} />`,
  State: (provider) => html`<${Badge} of=${provider.state} />`,
  "What to do": (provider) => html`<${Reason} text=${provider.reason} />`,
};

export function Models() {
  const inventory = useData("/inventory");
  const top = ({ hardware, gate, models }) => html`
    <${Figures} of=${{
      "Gate to remote models": gate,
      Processor: `${hardware.cores} cores`,
      Memory: `${megabytes(hardware.free_memory_mb)} free`,
      GPU: hardware.gpus.map((gpu) => gpu.name).join(", ") || "None",
    }} />
    <${Inventory} models=${models} reload=${inventory.reload} />`;
  const providers = inventory.data?.providers.toSorted((a, b) => (b.state === "up") - (a.state === "up"));
  return html`<div class="page">
    <h1>Models</h1>
    <${Loaded} from=${inventory}>${top}<//>
    <${Library} onChange=${inventory.reload} />
    ${providers && html`<h2>Providers</h2><${Table} label="Providers" columns=${PROVIDER_COLUMNS} rows=${providers} />`}
  </div>`;
}
