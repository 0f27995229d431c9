import { at, post } from "../../core/api.js";
import { asText } from "../../core/format.js";
import { submitting, useAction, useData } from "../../core/hooks.js";
import { go, html, linkTo, useState } from "../../core/view.js";
import { Badge, Dialog, Field, Hint, Loaded, Problem, Table } from "../../parts/basics.js";
import { Approval } from "./approval.js";
import { Artifacts } from "./artifacts.js";

const takesText = (schema) => [schema, ...(schema.anyOf ?? [])].some((one) => [one.type].flat().includes("string"));

/** A field that is not text is typed as JSON. */
function argumentsOf(fields, properties) {
  function read([name, text]) {
    try {
      return [name, takesText(properties[name]) || properties[name].enum?.includes(text) ? text : JSON.parse(text)];
    } catch {
      throw new Error(`\`${name}\` must be JSON, such as 3, true or ["a", "b"].`);
    }
  }
  return Object.fromEntries(Object.entries(fields).flatMap((field) => (field[1] === "" ? [] : [read(field)])));
}

function DirectCall({ tool }) {
  const [[outcome, setOutcome], action] = [useState(null), useAction()];
  const { properties = {}, required = [] } = tool.parameters;
  async function call(given, approvalId) {
    const approve = Boolean(approvalId);
    const reply = await post(at`/agent/tools/${tool.name}`, { arguments: given, approve, approval_id: approvalId });
    setOutcome({ ...reply, given, hasChanged: approve && Boolean(reply.approval) });
  }
  const field = ([name, schema]) => html`<${Field} label=${name}>
    <textarea name=${name} rows="1" required=${required.includes(name)} spellcheck="false"
      placeholder=${schema.description ?? schema.enum?.join(", ") ?? (takesText(schema) ? "" : `${schema.type ?? "JSON"}`)}></textarea>
  <//>`;
  const answer = async (approve) => (approve ? call(outcome.given, outcome.approval_id) : setOutcome(null));
  return html`<${Dialog} title=${tool.name} onClose=${() => go("agent", "tools")}>
    <form class="stack" onSubmit=${submitting((fields) => action.run(() => call(argumentsOf(fields, properties))))}>
      <p>${tool.description}</p>
      ${Object.entries(properties).map(field)}
      <div class="row"><button class="primary" disabled=${action.busy}>Call</button></div>
    </form>
    <${Problem} error=${action.error ?? (outcome?.failure && !outcome.approval && outcome)} />
    <${Problem} error=${outcome?.hasChanged && outcome} />
    ${outcome?.approval && html`<${Approval} key=${outcome.approval_id} of=${outcome.approval} onAnswer=${answer} />`}
    ${outcome && outcome.result !== null && html`<pre tabindex="0" role="status" aria-label="Result">${asText(outcome.result)}</pre>`}
    <${Artifacts} files=${outcome?.artifacts ?? []} />
  <//>`;
}

const TOOL_COLUMNS = {
  Tool: (tool) => html`<a href=${linkTo("agent", "tools", tool.name)}>${tool.name}</a>`,
  Risk: (tool) => html`<${Badge} of=${tool.risk} />`,
  From: (tool) => tool.owner,
  "What it does": (tool) =>
    html`<div class="wide">${tool.description}${!tool.available && html`<p class="warning"><${Hint} text=${tool.reason} /></p>`}</div>`,
};

const SERVER_COLUMNS = {
  Server: (server) => server.name,
  State: (server) => html`<${Badge} of=${server.problem ? "down" : "up"} />`,
  Tools: (server) => html`<div class="wide"><${Hint} text=${server.problem ?? server.tools.join(", ")} /></div>`,
};

export function Tools({ id }) {
  function view({ data, servers, problems, sandbox }) {
    const open = data.find((tool) => tool.name === id);
    const broken = Object.entries(problems).filter(([name]) => !servers.some((server) => server.name === name));
    return html`
      <h2>MCP servers</h2>
      ${
        servers.length
          ? html`<${Table} label="MCP servers" columns=${SERVER_COLUMNS} rows=${servers} />`
          : html`<p class="muted">There are none. Add one under <code>[mcp]</code> in <code>hobgate.toml</code>, and its tools appear here.</p>`
      }
      <h2>Tools</h2>
      <p class="muted">Open one to call it, under the agent's own policy. The sandbox is ${sandbox}.</p>
      ${broken.map(([, message]) => html`<${Problem} error=${{ message }} />`)}
      <${Table} label="Tools" columns=${TOOL_COLUMNS} rows=${data} />
      ${open && html`<${DirectCall} key=${id} tool=${open} />`}`;
  }
  return html`<${Loaded} from=${useData("/agent/tools")}>${view}<//>`;
}
