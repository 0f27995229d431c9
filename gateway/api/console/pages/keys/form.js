import { submitting, useAction } from "../../core/hooks.js";
import { html, useState } from "../../core/view.js";
import { Dialog, Field, Problem } from "../../parts/basics.js";

const DAY_SECONDS = 86_400;
const SCOPES = {
  chat: "Ask models",
  agent: "Run the agent, and approve its commands",
  admin: "Do everything. With no limits, it also manages keys.",
};
const NEW_KEY = {
  name: "",
  scopes: ["chat"],
  models: [],
  remote: false,
  budget: null,
  period: null,
  requests_per_minute: null,
  tokens_per_minute: null,
  expires_at: null,
};

/** Returns the last day in UTC on which a key works, as a date input holds it. */
export const lastDayOf = (key) =>
  key.expires_at === null ? "" : new Date((key.expires_at - 1) * 1000).toISOString().slice(0, 10);

const numberOrNull = (text) => (text ? Number(text) : null);

/** Returns the fields of a key that the form gives. An expiry whose day is not changed keeps its time. */
function readForm(fields, key) {
  let expiry = key.expires_at;
  if (fields.expires !== lastDayOf(key)) {
    expiry = fields.expires ? Date.parse(fields.expires) / 1000 + DAY_SECONDS : null;
  }
  return {
    name: fields.name.trim(),
    scopes: Object.keys(SCOPES).filter((scope) => fields[scope]),
    models: fields.models.split(/[\s,]+/).filter(Boolean),
    remote: Boolean(fields.remote),
    budget: numberOrNull(fields.budget),
    period: fields.period || null,
    requests_per_minute: numberOrNull(fields.requests),
    tokens_per_minute: numberOrNull(fields.tokens),
    expires_at: expiry,
  };
}

/** Only what was edited is sent, so that a change which someone else has made meanwhile is kept. */
const changesFrom = (key, wanted) =>
  Object.fromEntries(
    Object.entries(wanted).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(key[name])),
  );

const Check = ({ name, isOn, children }) =>
  html`<label><input type="checkbox" name=${name} defaultChecked=${isOn} /><span>${children}</span></label>`;

const Limit = ({ label, name, value }) => html`<${Field} label=${label}>
  <input name=${name} type="number" min="1" placeholder="No limit" defaultValue=${value ?? ""} />
<//>`;

function Rights({ of: key }) {
  const [budget, setBudget] = useState(String(key.budget ?? ""));
  const [period, setPeriod] = useState(key.period ?? "");
  return html`
    <fieldset class="choices">
      <legend>Scopes</legend>
      ${Object.entries(SCOPES).map(
        ([scope, about]) =>
          html`<${Check} name=${scope} isOn=${key.scopes.includes(scope)}><strong>${scope}</strong>: ${about}<//>`,
      )}
    </fieldset>
    <${Field} label="Models, as names or patterns such as claude:*, with commas">
      <input name="models" placeholder="Every model" autocomplete="off" defaultValue=${key.models.join(", ")} />
    <//>
    <div class="choices"><${Check} name="remote" isOn=${key.remote}>Allow the remote models that the gate allows<//></div>
    <div class="fields key-limits">
      <${Field} label="Budget in US dollars">
        <input name="budget" type="number" min="0" step="any" placeholder="No limit" defaultValue=${key.budget ?? ""}
          onInput=${(event) => setBudget(event.target.value)} />
      <//>
      <${Field} label="The budget renews">
        <select name="period" disabled=${!budget} value=${period} onChange=${(event) => setPeriod(event.target.value)}>
          <option value="">Never</option>
          ${["day", "week", "month"].map((name) => html`<option value=${name}>Every ${name}</option>`)}
        </select>
      <//>
      <${Field} label="Last day (UTC)">
        <input name="expires" type="date" min="1971-01-01" max="9998-12-31" defaultValue=${lastDayOf(key)} />
      <//>
      <${Limit} label="Requests a minute" name="requests" value=${key.requests_per_minute} />
      <${Limit} label="Tokens a minute" name="tokens" value=${key.tokens_per_minute} />
    </div>`;
}

/** Makes a key, or changes the key `of`. `onSave` gets the fields that differ. With `note`, only the name is asked for. */
export function KeyDialog({ title, of: key = NEW_KEY, note, action, onSave, onClose }) {
  const { busy, error, run } = useAction();
  async function save(fields, form) {
    const wanted = note ? { name: fields.name.trim() } : readForm(fields, key);
    if (wanted.scopes?.length === 0) throw new Error("Choose at least one scope.");
    await onSave(changesFrom(key, wanted));
    form.closest("dialog")?.close();
  }
  return html`<${Dialog} title=${title} onClose=${onClose}>
    <form class="stack" onSubmit=${submitting((fields, form) => busy || run(() => save(fields, form)))}>
      <${Field} label="Name">
        <input name="name" required autofocus maxlength="64" pattern=".*\\S.*" autocomplete="off" defaultValue=${key.name} />
      <//>
      ${note ?? html`<${Rights} of=${key} />`}
      <${Problem} error=${error} />
      <div class="row"><button class="primary" aria-busy=${busy}>${action}</button></div>
    </form>
  <//>`;
}
