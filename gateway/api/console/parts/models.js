import { useData } from "../core/hooks.js";
import { html, useState } from "../core/view.js";
import { Place } from "./basics.js";

/** The models that the key can use, which may be none while they load. */
export const useModels = () => useData("/v1/models").data?.data ?? [];

/** Any name can be typed, since not every provider lists its models. */
export function ModelPicker({ label = "Model", models, value, onChange }) {
  const known = models.find((model) => model.id === value);
  const list = `list-of-${label.replaceAll(" ", "-")}`;
  // A browser offers only the names that match what is in the box, so a click empties it.
  const [draft, setDraft] = useState(null);
  function typed({ target }) {
    setDraft(target.value);
    if (target.value.trim()) onChange(target.value.trim());
  }
  return html`<span class="picker">
    <input list=${list} aria-label=${label} value=${draft ?? value} placeholder=${value} spellcheck="false"
      autocomplete="off" onPointerDown=${() => setDraft((old) => old ?? "")} onBlur=${() => setDraft(null)} onInput=${typed} />
    <datalist id=${list}>
      ${models.map((model) => html`<option value=${model.id}>${model.remote ? "remote" : "local"}</option>`)}
    </datalist>
    ${known && html`<${Place} remote=${known.remote} />`}
  </span>`;
}
