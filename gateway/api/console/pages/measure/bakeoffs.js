import { at, remove } from "../../core/api.js";
import { useData } from "../../core/hooks.js";
import { html, useState } from "../../core/view.js";
import { Action, Field, Loaded, Place, Table } from "../../parts/basics.js";
import { JobList, JobPage, StartForm } from "./jobs.js";
import { Standings } from "./standings.js";

function NewBakeoff({ saved }) {
  const [inventory, [suite, setSuite]] = [useData("/inventory"), useState("default")];
  function read(fields) {
    const models = [
      ...fields.getAll("model"),
      ...fields
        .get("more")
        .split(/[\s,]+/)
        .filter(Boolean),
    ];
    if (!models.length) throw new Error("Choose a model.");
    return { models, suite: suite || fields.get("file"), recommend: fields.has("recommend") };
  }
  const choices = ({ models }) =>
    html`<div class="checks">${models.map(
      ({ model, kind, usable, remote }) =>
        kind === "chat" &&
        usable !== false &&
        html`<label key=${model}><input type="checkbox" name="model" value=${model} defaultChecked=${!remote} />${model}<${Place} remote=${remote} /></label>`,
    )}</div>`;
  return html`<${StartForm} kind="bakeoffs" title="New bakeoff" read=${read}>
    <${Loaded} from=${inventory}>${choices}<//>
    <div class="fields">
      <${Field} label="Other models"><input name="more" placeholder="prefix:model, prefix:model" spellcheck="false" /><//>
      <${Field} label="Suite">
        <select onChange=${(event) => setSuite(event.target.value)}>
          <option value="default">The built-in tasks</option>
          <option value="saved" disabled=${!saved}>Your saved tests (${saved})</option>
          <option value="">A file in the workspace</option>
        </select>
      <//>
      ${!suite && html`<${Field} label="File"><input name="file" required placeholder="tasks.yaml" /><//>`}
    </div>
    <label><input type="checkbox" name="recommend" defaultChecked /> Let <code>auto:small</code> and <code>auto:heavy</code> follow the result</label>
  <//>`;
}

const COLUMNS = {
  Suite: (job) => job.suite,
  Models: (job) => html`<div class="wide">${job.models.join(", ")}</div>`,
  Winner: (job) => (job.status === "succeeded" && job.recommendation?.heavy) || "–",
};

function Overview() {
  const tests = useData("/tests");
  const saved = tests.data?.data ?? [];
  const columns = {
    Question: (test) => html`<div class="clipped wide">${test.messages.at(-1).content}</div>`,
    Checks: (test) => test.checks.map((check) => check.type).join(", "),
    "": (test) =>
      html`<${Action} class="quiet" does=${() => remove(at`/tests/${test.name}`).then(tests.reload)}>Remove<//>`,
  };
  return html`<div class="page">
    <h1>Bakeoffs</h1>
    <${NewBakeoff} saved=${saved.length} />
    <${JobList} kind="bakeoffs" columns=${COLUMNS} empty="A bakeoff gives several models the same tasks, and ranks them." />
    ${saved.length > 0 && html`<h2>Your saved tests</h2><${Table} label="Saved tests" columns=${columns} rows=${saved} keyOf=${(test) => test.name} />`}
  </div>`;
}

export const Bakeoffs = ({ path: [id] }) =>
  id
    ? html`<${JobPage} key=${id} kind="bakeoffs" id=${id} titleOf=${() => "Bakeoff"}>${(job) => html`<${Standings} job=${job} />`}<//>`
    : html`<${Overview} />`;
