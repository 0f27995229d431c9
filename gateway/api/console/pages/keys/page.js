import { apiKey, at, get, post, remove } from "../../core/api.js";
import { count, dollars, moment } from "../../core/format.js";
import { useData } from "../../core/hooks.js";
import { html, shared, useState } from "../../core/view.js";
import { Action, Badge, Copy, Dialog, Empty, Hint, Loaded, Table } from "../../parts/basics.js";
import { listUnsaved, save } from "../chat/saving.js";
import { KeyDialog, lastDayOf } from "./form.js";

/** The key that was just made. It is only in memory, and outlives the page, which a first key's arrival replaces. */
const newKey = shared(null);

const FirstKeyNote = () => html`<ul class="key-notes">
  <li>Once a key exists, <strong>every request needs one</strong>, from each of your programs too.</li>
  <li>This key may do everything, and this tab will use it. Keep it, to open the console and to make other keys.</li>
  <li>This key takes over your chats. The agent's runs and the evaluations made so far are kept, but it will not see them.</li>
  <li>To go back, remove each key with <code>hobgate keys revoke NAME --forget</code>.</li>
</ul>`;

const OwnKeyNote = () => html`<p class="muted">
  This tab uses this key, so only its name can be changed here. Use another key, or <code>hobgate keys</code>.
</p>`;

function Secret({ of: key }) {
  return html`<${Dialog} title="Copy the key now" onClose=${() => newKey.set(null)}>
    <p>This is the secret of <strong>${key.name}</strong>. It cannot be shown again.</p>
    <input class="secret" aria-label="Secret" readonly autofocus value=${key.key} onFocus=${({ target }) => target.select()} />
    <div class="row"><${Copy} text=${() => key.key}>Copy the secret<//></div>
    <p class="muted">A program sends it as its API key. Hobgate's commands read it from <code>HOBGATE_API_KEY</code>.</p>
  <//>`;
}

function Status({ of: key }) {
  if (key.revoked) return html`<${Badge} of="revoked" tone="bad" />`;
  if (key.expires_at !== null && key.expires_at * 1000 <= Date.now()) return html`<${Badge} of="expired" tone="bad" />`;
  if (key.budget !== null && key.period_spent >= key.budget) return html`<${Badge} of="budget used" tone="warn" />`;
  return html`<${Badge} of="active" />`;
}

function Spending({ of: key }) {
  if (key.budget === null) return dollars(key.spent);
  const budget = key.period ? `${dollars(key.budget)} a ${key.period}` : dollars(key.budget);
  return html`
    ${dollars(key.period_spent)} of ${budget}
    <progress aria-label="Budget used" max=${key.budget} value=${key.period_spent} />
    ${key.renews_at && html`<div class="muted">Renews ${moment(key.renews_at)}</div>`}`;
}

function Limits({ of: key }) {
  const limits = [];
  if (key.requests_per_minute) limits.push(`${count(key.requests_per_minute)} requests a minute`);
  if (key.tokens_per_minute) limits.push(`${count(key.tokens_per_minute)} tokens a minute`);
  if (key.expires_at !== null) limits.push(`Last day ${lastDayOf(key)}`);
  return limits.length ? limits.map((limit) => html`<div>${limit}</div>`) : "None";
}

function KeyTable({ keys, ownId, onChange, reload }) {
  async function revoke(key) {
    const question = key.revoked
      ? `Remove '${key.name}' from the list? Its usage and its chats are kept.`
      : `Revoke '${key.name}'? Whatever uses it stops working, and this cannot be undone. Its chats are kept, and "hobgate chats" can move or delete them.`;
    if (!confirm(question)) return;
    await remove(at`/keys/${key.id}?forget=${key.revoked}`);
    await reload();
  }
  function actions(key) {
    const verb = key.revoked ? "Remove" : "Revoke";
    return html`
      ${!key.revoked && html`<button type="button" class="quiet" aria-label="Change ${key.name}" onClick=${() => onChange(key)}>Change</button>`}
      ${key.id !== ownId && html`<${Action} class="quiet" aria-label="${verb} ${key.name}" does=${() => revoke(key)}>${verb}<//>`}`;
  }
  const columns = {
    Name: (key) => html`
      <strong class="clipped" title=${key.name}>${key.name}</strong>
      <div class="muted">${key.id === ownId ? "Used by this tab" : key.id}</div>`,
    Status: (key) => html`<${Status} of=${key} />`,
    Scopes: (key) => key.scopes.join(", "),
    Models: (key) => html`
      <span class="clipped" title=${key.models.join(", ")}>${key.models.join(", ") || "All"}</span>
      <div class="muted">${key.remote ? "Local and remote" : "Local only"}</div>`,
    Spent: (key) => html`<${Spending} of=${key} />`,
    Limits: (key) => html`<${Limits} of=${key} />`,
    Actions: actions,
  };
  return html`<${Table} label="Keys" columns=${columns} rows=${keys} keyOf=${(key) => key.id} />`;
}

export function Keys({ health }) {
  const listing = useData("/keys");
  const [dialog, setDialog] = useState(null);
  const made = newKey.use();
  const ownId = listing.data?.own_id;
  const isOpenServer = !health.needs_key && listing.data?.data.length === 0;

  async function create(fields, { isFirst = false } = {}) {
    if (isFirst) await Promise.all(listUnsaved().map(save));
    const key = await post("/keys", fields);
    if (isFirst) apiKey.set(key.key);
    newKey.set({ ...key, madeWith: apiKey.get() });
    await listing.reload();
  }
  function openNewKey() {
    if (!isOpenServer) {
      setDialog({ title: "New key", action: "Make the key", onSave: create });
      return;
    }
    const onSave = ({ name }) => create({ name, scopes: ["admin"], remote: true }, { isFirst: true });
    setDialog({ title: "Your own key comes first", action: "Make the key", note: html`<${FirstKeyNote} />`, onSave });
  }
  function openChange(key) {
    async function onSave(body) {
      await get(at`/keys/${key.id}`, { method: "PATCH", body });
      await listing.reload();
    }
    const note = key.id === ownId ? html`<${OwnKeyNote} />` : null;
    setDialog({ title: "Change the key", action: "Save", of: key, note, onSave });
  }
  function view({ data }) {
    if (data.length) {
      return html`<${KeyTable} keys=${data} ownId=${ownId} onChange=${openChange} reload=${listing.reload} />`;
    }
    return html`<${Empty} title="No keys yet">
      ${isOpenServer && "Whoever can reach this Hobgate may use it. "}
      Make a key for each person or program, to give it a budget and limits of its own.
    <//>`;
  }

  if (listing.error?.status === 403) {
    return html`<div class="page">
      <h1>Keys</h1>
      <${Empty} title="This key cannot manage keys"><${Hint} text=${listing.error.message} /><//>
    </div>`;
  }
  return html`<div class="page">
    <div class="row spread">
      <h1>Keys</h1>
      ${listing.data && html`<button type="button" class="primary" onClick=${openNewKey}>New key</button>`}
    </div>
    <${Loaded} from=${listing}>${view}<//>
    ${dialog && html`<${KeyDialog} ...${dialog} onClose=${() => setDialog(null)} />`}
    ${!dialog && made?.madeWith === apiKey.get() && html`<${Secret} of=${made} />`}
  </div>`;
}
