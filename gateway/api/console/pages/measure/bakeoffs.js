import { useData } from "../../core/hooks.js";
import { html, useState } from "../../core/view.js";
import { Field, Loaded, Place } from "../../parts/basics.js";
import { JobList, JobPage, StartForm } from "./jobs.js";
import { Standings } from "./standings.js";
import { SAVED } from "./tests.js";

function NewBakeoff({ firstSuite }) {
  const inventory = useData("/inventory");
  const saved = useData("/tests").data?.data.length ?? 0;
  const [suite, setSuite] = useState(firstSuite);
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
        <select value=${suite} onChange=${(event) => setSuite(event.target.value)}>
          <option value="default">The built-in tasks</option>
          <option value=${SAVED} disabled=${!saved}>Your saved tests (${saved})</option>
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

export function Bakeoffs({ path: [id] }) {
  if (id && id !== SAVED) {
    return html`<${JobPage} key=${id} kind="bakeoffs" id=${id} titleOf=${() => "Bakeoff"}>${(job) => html`<${Standings} job=${job} />`}<//>`;
  }
  return html`<div class="page">
    <h1>Bakeoffs</h1>
    <${NewBakeoff} key=${id} firstSuite=${id || "default"} />
    <${JobList} kind="bakeoffs" columns=${COLUMNS} empty="A bakeoff gives several models the same tasks, and ranks them." />
  </div>`;
}
