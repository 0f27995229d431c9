import { upload } from "../../core/api.js";
import { count, dollars, percent, range, seconds, tenths } from "../../core/format.js";
import { isOpen, useAction, useData } from "../../core/hooks.js";
import { html, useState } from "../../core/view.js";
import { Badge, Field, Figures, FilePicker, Problem, Table } from "../../parts/basics.js";
import { ModelPicker, useModels } from "../../parts/models.js";
import { Answer, JobList, JobPage, StartForm } from "./jobs.js";
import { SAVED } from "./tests.js";

const PRESETS = ["gsm8k", "humaneval", "ifeval", "bfcl", "gaia"];
const MODES = ["exact", "contains", "relaxed", "gaia", "judge"];
const SOLVERS = { generate: "The model", agent: "The agent, unattended", refine: "Generate, review and refine" };

function NewEvaluation({ firstDataset }) {
  const [dataset, setDataset] = useState(firstDataset);
  const [model, setModel] = useState("default");
  const saved = useData("/tests").data?.data.length ?? 0;
  const action = useAction();
  const read = (fields) => ({
    dataset: dataset.trim(),
    model,
    solver: fields.get("solver"),
    score_mode: fields.get("mode") || null,
    end_index: Number(fields.get("limit")) || null,
  });
  return html`<${StartForm} kind="evaluations" title="New evaluation" read=${read}>
    <div class="row end">
      <label class="field grow">
        <span>Dataset</span>
        <input list="presets" required placeholder="A file in the workspace, a preset, or hf://owner/name" value=${dataset}
          onInput=${(event) => setDataset(event.target.value)} />
      </label>
      <datalist id="presets">${PRESETS.map((name) => html`<option value=${name} />`)}</datalist>
      <${FilePicker} onFiles=${([file]) => action.run(async () => setDataset(await upload(file)))}>Upload<//>
      ${saved > 0 && html`<button type="button" onClick=${() => setDataset(SAVED)}>Your saved tests (${saved})</button>`}
    </div>
    <${Problem} error=${action.error} />
    <div class="fields">
      <div class="field"><span>Model</span><${ModelPicker} models=${useModels()} value=${model} onChange=${setModel} /></div>
      <${Field} label="Answered by">
        <select name="solver">${Object.entries(SOLVERS).map(([name, about]) => html`<option value=${name}>${about}</option>`)}</select>
      <//>
      <${Field} label="Scoring">
        <select name="mode"><option value="">As suits the dataset</option>${MODES.map((mode) => html`<option>${mode}</option>`)}</select>
      <//>
      <${Field} label="Only the first"><input name="limit" type="number" min="1" placeholder="All samples" /><//>
    </div>
  <//>`;
}

function Results({ job }) {
  const [[open, setOpen], [onlyWrong, setOnlyWrong]] = [useState(null), useState(false)];
  const columns = {
    Sample: (result) =>
      html`<button type="button" class="quiet" aria-label="Open ${result.id}" onClick=${() => setOpen(result)}>${result.id}</button>`,
    Result: (result) => html`<${Badge} of=${result.error ? "failed" : result.correct ? "right" : "wrong"} />`,
    Question: (result) => html`<div class="clipped">${result.question}</div>`,
    Answer: (result) => html`<div class="clipped">${result.error?.message ?? result.response}</div>`,
    Expected: (result) => html`<div class="clipped">${result.expected}</div>`,
    "Time#": (result) => seconds(result.elapsed_s ?? 0),
  };
  const summary = () => ({
    Accuracy: percent(job.accuracy),
    "95% interval": range(job.accuracy === null ? null : job.accuracy_interval, percent),
    Right: `${count(job.correct)} of ${count(job.done)}`,
    ...(job.judge && { "Judge's mean, of 10": tenths(job.judge.mean) }),
    Cost: dollars(job.cost),
  });
  const isScored = !isOpen(job) && job.accuracy !== null;
  const errors = Object.values(job.errors ?? {}).reduce((sum, number) => sum + number, 0);
  return html`
    <${Figures} of=${{ Model: job.model, ...(isScored ? summary() : { "Spent so far": dollars(job.spent) }) }} />
    ${isScored && job.done < job.total && html`<p class="warning">These figures cover only ${count(job.done)} of the ${count(job.total)} samples.</p>`}
    ${isScored && errors > 0 && html`<p class="warning">${count(errors)} of the samples ended in an error.</p>`}
    <div class="row spread">
      <h2>Samples</h2>
      <label><input type="checkbox" onChange=${(event) => setOnlyWrong(event.target.checked)} /> Only the wrong ones</label>
    </div>
    <${Table} label="Samples" columns=${columns} rows=${job.results.filter((result) => !(onlyWrong && result.correct))} />
    ${open && html`<${Answer} result=${open} onClose=${() => setOpen(null)} />`}`;
}

const COLUMNS = {
  Dataset: (job) => job.name,
  Model: (job) => job.model,
  "Accuracy#": (job) => percent(job.status === "succeeded" ? job.accuracy : null),
};

export const Evaluations = ({ path: [id] }) =>
  id && id !== SAVED
    ? html`<${JobPage} key=${id} kind="evaluations" id=${id} titleOf=${(job) => job.name}>${(job) => html`<${Results} job=${job} />`}<//>`
    : html`<div class="page">
        <h1>Evaluations</h1>
        <${NewEvaluation} key=${id} firstDataset=${id ?? ""} />
        <${JobList} kind="evaluations" columns=${COLUMNS} empty="An evaluation scores one model on a dataset of questions and answers." />
      </div>`;
