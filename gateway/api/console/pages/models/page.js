import { post } from "../../core/api.js";
import { count, dollars, megabytes, seconds } from "../../core/format.js";
import { useData } from "../../core/hooks.js";
import { html, useState } from "../../core/view.js";
import { Action, Badge, Empty, Figures, Hint, Loaded, Place, Table } from "../../parts/basics.js";
import { Library } from "./library.js";
import { Trial, TryButton } from "./trial.js";

const PROBED_KINDS = ["chat", "embedding"];
const KIND_NAMES = { speech: "speech to text", "text-to-speech": "text to speech" };

const Reason = ({ text }) => text && html`<p class="wide muted"><${Hint} text=${text} /></p>`;
const priceOf = ({ input, output }) =>
  input === 0 && output === 0 ? "Free" : `${dollars(input)} / ${dollars(output)}`;

function Inventory({ models, reload, onTry }) {
  const probe = (names) => post("/probes", { models: names, force: true }).then(reload);
  const stateOf = ({ usable }) => (usable === null ? "not_probed" : usable ? "usable" : "unusable");
  const columns = {
    Model: (model) => html`<strong>${model.model}</strong>`,
    Runs: (model) => html`<${Place} remote=${model.remote} />`,
    Kind: (model) => KIND_NAMES[model.kind] ?? model.kind,
    State: (model) => html`<${Badge} of=${stateOf(model)} /><${Reason} text=${model.reason} />`,
    "Probe time#": (model) => seconds(model.probe?.usable ? model.probe.latency_ms / 1000 : null),
    "Context#": (model) => count(model.context_tokens),
    "Per million, in / out#": (model) => priceOf(model.price),
    "": ({ model, kind, remote }) => html`
      ${PROBED_KINDS.includes(kind) && html`<${Action} aria-label="Probe ${model}" does=${() => probe([model])}>Probe<//>`}
      <${TryButton} model=${{ id: model, kind, remote }} onTry=${onTry} />`,
  };
  if (!models.length)
    return html`<${Empty} title="No model is here yet">Pull one below, or start Ollama or LM Studio.<//>`;
  return html`
    <div class="row spread"><h2>Inventory</h2><${Action} does=${() => probe(null)}>Probe all<//></div>
    <div class="inventory">
      <${Table} label="Inventory" columns=${columns} rows=${models} keyOf=${(model) => model.model} />
    </div>`;
}

const PROVIDER_COLUMNS = {
  Provider: (provider) => html`<strong>${provider.title}</strong> <code>${provider.prefix}:</code>`,
  Runs: (provider) => html`<${Place} remote=${provider.remote} />`,
  State: (provider) => html`<${Badge} of=${provider.state} />`,
  "What to do": (provider) => html`<${Reason} text=${provider.reason} />`,
};

export function Models() {
  const inventory = useData("/inventory");
  const [tried, setTried] = useState(null);
  const top = ({ hardware, gate, models }) => html`
    <${Figures} of=${{
      "Gate to remote models": gate,
      Processor: `${hardware.cores} cores`,
      Memory: `${megabytes(hardware.free_memory_mb)} free of ${megabytes(hardware.memory_mb)}`,
      GPU: hardware.gpus.map((gpu) => gpu.name).join(", ") || "None",
    }} />
    <${Inventory} models=${models} reload=${inventory.reload} onTry=${setTried} />`;
  const providers = inventory.data?.providers.toSorted((a, b) => (b.state === "up") - (a.state === "up"));
  return html`<div class="page">
    <h1>Models</h1>
    <${Loaded} from=${inventory}>${top}<//>
    <${Library} onChange=${inventory.reload} onTry=${setTried} />
    ${tried && html`<${Trial} model=${tried} onClose=${() => setTried(null)} />`}
    ${providers && html`<h2>Providers</h2><${Table} label="Providers" columns=${PROVIDER_COLUMNS} rows=${providers} />`}
  </div>`;
}
