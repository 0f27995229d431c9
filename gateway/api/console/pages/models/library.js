import { at, post, remove } from "../../core/api.js";
import { megabytes } from "../../core/format.js";
import { submitting, useAction, useData } from "../../core/hooks.js";
import { html, useEffect, useState } from "../../core/view.js";
import { Action, Badge, Field, Hint, Loaded, Problem } from "../../parts/basics.js";
import { TryButton } from "./trial.js";

const PULLING_REFRESH_MS = 500;
const FITS = {
  fits: { label: "Fits", tone: "good" },
  tight: { label: "Tight fit", tone: "warn" },
  too_large: { label: "Too large", tone: "bad" },
};

function Buttons({ model, reload, onTry }) {
  const { id, folder, state, kind } = model;
  const pull = () => post("/local/models", { name: id }).then(reload);
  const discard = () => remove(at`/local/models/${id}`).then(reload);
  const askToDelete = () => confirm(`Delete ${id} from this machine?`) && discard();
  if (state === "pulling") return html`<${Action} aria-label="Cancel the pull of ${id}" does=${discard}>Cancel<//>`;
  if (!folder) return html`<${Action} aria-label="Pull ${id}" does=${pull}>Pull<//>`;
  return html`
    <${TryButton} model=${{ id, kind, remote: false }} onTry=${onTry} />
    <${Action} class="quiet" aria-label="Delete ${id}" does=${askToDelete}>Delete<//>`;
}

function Card({ model, isRecommended, reload, onTry }) {
  const { id, state, progress } = model;
  const fit = FITS[model.fit];
  const sizes = `Memory ${megabytes(model.memory_mb)} · Download ${megabytes(model.download_mb)}`;
  return html`<li class="card stack" aria-label=${id}>
    <h3>${id}</h3>
    ${model.summary && html`<p><${Hint} text=${model.summary} /></p>`}
    ${model.memory_mb && html`<p class="muted">${sizes}</p>`}
    ${state === "pulling" && html`<progress aria-label="Pulling ${id}" value=${progress ?? 0}></progress>`}
    ${["pulling", "failed"].includes(state) && html`<p class="muted"><${Hint} text=${model.detail} /></p>`}
    <div class="row tight">
      <${Buttons} model=${model} reload=${reload} onTry=${onTry} />
      <span class="push"></span>
      ${state !== "absent" && html`<${Badge} of=${state} />`}
      ${isRecommended && html`<${Badge} of="Recommended" tone="busy" />`}
      ${fit && html`<${Badge} of=${fit.label} tone=${fit.tone} />`}
    </div>
  </li>`;
}

/** Lists the models that Hobgate can pull and run. `onChange` is called when the state of one of them changes. */
export function Library({ onChange, onTry }) {
  const [isPulling, setPulling] = useState(false);
  const action = useAction();
  const library = useData("/local/models", isPulling ? PULLING_REFRESH_MS : 0);
  const states = library.data?.data.map((model) => model.state).join();
  useEffect(() => {
    setPulling(Boolean(states?.match(/pulling|loading/)));
    if (states) onChange();
  }, [states]);
  const pullByName = ({ name }) => action.run(() => post("/local/models", { name: name.trim() }).then(library.reload));
  function list({ data, recommended }) {
    const rank = (model) => (model.id === recommended ? -2 : Object.keys(FITS).indexOf(model.fit));
    const card = (model) => html`<${Card} key=${model.id} model=${model} isRecommended=${model.id === recommended}
      reload=${library.reload} onTry=${onTry} />`;
    const sorted = data.toSorted((a, b) => rank(a) - rank(b));
    return html`<ul class="library" aria-label="Local models">${sorted.map(card)}</ul>`;
  }
  return html`
    <h2>Models that Hobgate runs itself</h2>
    <p class="muted">
      Each is judged by this machine's total memory. A tight fit leaves little for long chats and other programs.
    </p>
    <form class="row end" onSubmit=${submitting(pullByName)}>
      <${Field} label="Another, from Hugging Face"><input name="name" required placeholder="owner/repository" /><//>
      <button disabled=${action.busy}>Pull by name</button>
    </form>
    <${Problem} error=${action.error} />
    <${Loaded} from=${library}>${list}<//>`;
}
