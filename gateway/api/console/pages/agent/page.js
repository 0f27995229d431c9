import { html, linkTo } from "../../core/view.js";
import { Tabs } from "../../parts/basics.js";
import { Sessions } from "./sessions.js";
import { Skills } from "./skills.js";
import { Tools } from "./tools.js";

const PARTS = { Sessions, Tools, Skills };
const TABS = Object.fromEntries(Object.keys(PARTS).map((name) => [name, linkTo("agent", name.toLowerCase())]));

export function Agent({ path: [part, id] }) {
  const name = Object.keys(PARTS).find((one) => one.toLowerCase() === part) ?? "Sessions";
  return html`<div class=${name === "Sessions" ? "workbench" : "page"}>
    <h1 class="unseen">Agent</h1>
    <${Tabs} label="The agent" tabs=${TABS} current=${name} />
    <${PARTS[name]} id=${id} />
  </div>`;
}
