import { apiKey } from "../../core/api.js";
import { html, linkTo, shared, useEffect, useRef } from "../../core/view.js";
import { Copy, Field, Hint, Problem } from "../../parts/basics.js";
import { ModelPicker, useModels } from "../../parts/models.js";
import { AGENTS } from "./agents.js";
import { APPS } from "./apps.js";
import { hasControlCharacter, SHELLS } from "./quote.js";
import { SDKS } from "./sdks.js";

const GROUPS = { "Coding agents": AGENTS, "SDKs and HTTP": SDKS, Apps: APPS };
const CLIENTS = { ...AGENTS, ...SDKS, ...APPS };
const UNSAFE_NAME = { message: "The model's name has a hidden or control character. Type the name again." };

const chosenModel = shared("default", "connect-model");
const chosenShell = shared(navigator.userAgent.includes("Windows") ? "powershell" : "posix", "connect-shell");

const slug = (name) => name.toLowerCase().replace(/\W+/g, "-");

function Group({ title, names, current }) {
  const link = (name) =>
    html`<a href=${linkTo("connect", slug(name))} aria-current=${name === current ? "true" : null}>${name}</a>`;
  return html`<nav class="clients" aria-label=${title}><h2>${title}</h2>${names.map(link)}</nav>`;
}

const Snippet = ({ text, label }) => html`<div class="snippet">
  <pre translate=${false}>${text}</pre>
  <${Copy} text=${() => text}>Copy<span class="unseen"> ${label}</span><//>
</div>`;

function Step({ text, code, settings = {} }) {
  const setting = ([name, value]) => html`<dt>${name}</dt><dd><${Snippet} text=${value} label=${name} /></dd>`;
  const entries = Object.entries(settings);
  return html`
    <p><${Hint} text=${text} /></p>
    ${code && html`<${Snippet} text=${code} label="the code" />`}
    ${entries.length > 0 && html`<dl>${entries.map(setting)}</dl>`}`;
}

function Instructions({ name, target, isChosen }) {
  const section = useRef();
  // On a phone the instructions are below the list, where a choice would seem to do nothing.
  useEffect(() => {
    if (isChosen) section.current.scrollIntoView({ block: "nearest" });
  }, [name, isChosen]);
  const steps = CLIENTS[name](target).map((step) => html`<${Step} ...${step} />`);
  const readsVariable = target.needsKey && !(name in APPS);
  return html`<section class="card stack" aria-label="Instructions" ref=${section}>
    <h2>${name}</h2>
    ${readsVariable && html`<p>This server needs a key. First put yours in the variable <code>HOBGATE_API_KEY</code>.</p>`}
    ${hasControlCharacter(target.model) ? html`<${Problem} error=${UNSAFE_NAME} />` : steps}
  </section>`;
}

export function Connect({ path, health }) {
  const models = useModels();
  const model = chosenModel.use();
  const shell = chosenShell.use();
  const listed = models.find(({ id }) => id === model);
  const chosen = Object.keys(CLIENTS).find((name) => slug(name) === path[0]);
  const name = chosen ?? Object.keys(CLIENTS)[0];
  const target = {
    url: location.origin,
    model,
    contextLength: listed?.context_length,
    needsKey: health.needs_key || Boolean(apiKey.get()),
    shell: SHELLS[shell],
  };
  const group = ([title, clients]) => html`<${Group} title=${title} names=${Object.keys(clients)} current=${name} />`;
  return html`<div class="page">
    <div class="row"><h1>Connect</h1><span class="muted">Use Hobgate from your own tools</span></div>
    <div class="row end">
      <div class="field">
        <span>Model</span><${ModelPicker} models=${models} value=${model} onChange=${chosenModel.set} />
      </div>
      <${Field} label="Shell">
        <select value=${shell} onChange=${(event) => chosenShell.set(event.target.value)}>
          ${Object.entries(SHELLS).map(([id, { title }]) => html`<option value=${id}>${title}</option>`)}
        </select>
      <//>
    </div>
    ${models.length > 0 && !listed && html`<p class="warning">No provider lists this model, so check its name.</p>`}
    <div class="connect">
      <div class="stack">${Object.entries(GROUPS).map(group)}</div>
      <${Instructions} name=${name} target=${target} isChosen=${Boolean(chosen)} />
    </div>
  </div>`;
}
