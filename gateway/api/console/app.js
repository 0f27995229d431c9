import { apiKey, keyRefusal } from "./core/api.js";
import { submitting, useData } from "./core/hooks.js";
import { address, html, linkTo, useEffect } from "./core/view.js";
import { Activity } from "./pages/activity.js";
import { Agent } from "./pages/agent/page.js";
import { forgetKey } from "./pages/chat/forget.js";
import { Chat } from "./pages/chat/page.js";
import { Connect } from "./pages/connect/page.js";
import { Keys } from "./pages/keys/page.js";
import { Bakeoffs } from "./pages/measure/bakeoffs.js";
import { Evaluations } from "./pages/measure/evaluations.js";
import { Tests } from "./pages/measure/tests.js";
import { Models } from "./pages/models/page.js";
import { Privacy } from "./pages/privacy.js";
import { Badge, Empty, Field, Loaded, Problem, Tabs } from "./parts/basics.js";
import { ThemeSwitch } from "./parts/theme.js";
import { render } from "./vendor/preact.js";

const PAGES = { Chat, Agent, Connect, Models, Tests, Bakeoffs, Evaluations, Activity, Keys, Privacy };
const TABS = Object.fromEntries(Object.keys(PAGES).map((name) => [name, linkTo(name.toLowerCase())]));

const Unknown = () => html`<${Empty} title="There is no such page"><a href=${TABS.Chat}>Go to the chat</a><//>`;

function KeyForm() {
  const refusal = keyRefusal.use();
  return html`<form class="card narrow stack" onSubmit=${submitting(({ key }) => apiKey.set(key.trim()))}>
    <h1>This Hobgate needs a key</h1>
    <p class="muted">
      Give its <code>HOBGATE_API_KEY</code>, or a key from <code>hobgate keys create</code>. It is kept until this tab closes.
    </p>
    <${Field} label="Key"><input name="key" type="password" required autofocus pattern="\\s*[!-~]+\\s*" /><//>
    <${Problem} error=${refusal && { message: refusal }} />
    <button class="primary">Continue</button>
  </form>`;
}

function Gate({ health }) {
  if (health.error) return html`<${Badge} of="Offline" tone="bad" />`;
  if (!health.data) return null;
  const isShut = health.data.gate === "shut";
  const about = isShut ? "Remote models are refused." : "Prompts can leave this machine.";
  return html`<a href=${TABS.Models} title=${about}>
    <${Badge} of="Gate ${health.data.gate}" tone=${isShut ? "good" : "warn"} />
  </a>`;
}

function App() {
  const [first, ...rest] = address.use();
  const name = Object.keys(PAGES).find((page) => page.toLowerCase() === (first || "chat"));
  const [health, key] = [useData("/health", 5000), apiKey.use()];
  const isRefused = keyRefusal.use() !== null;
  useEffect(() => {
    document.title = `${name ?? "Not found"} · Hobgate`;
  }, [name]);
  const page = (data) =>
    (data.needs_key || isRefused) && !key
      ? html`<${KeyForm} />`
      : html`<${PAGES[name] ?? Unknown} path=${rest} health=${data} />`;
  return html`
    <header class="top">
      <a class="brand" href=${TABS.Chat}><img src="/console/icon.svg" alt="" />Hobgate</a>
      <${Tabs} label="Pages" tabs=${TABS} current=${name} />
      <div class="row status">
        <${Gate} health=${health} />
        ${key && html`<button type="button" class="quiet" onClick=${forgetKey}>Forget key</button>`}
        <${ThemeSwitch} />
      </div>
    </header>
    <main><${Loaded} from=${health}>${page}<//></main>`;
}

render(html`<${App} />`, document.body);
