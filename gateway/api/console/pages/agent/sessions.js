import { post, upload } from "../../core/api.js";
import { moment } from "../../core/format.js";
import { isOpen, useAction, useData } from "../../core/hooks.js";
import { go, html, linkTo, shared, useState } from "../../core/view.js";
import { Badge, Dialog, Empty, FilePicker, Loaded, Problem } from "../../parts/basics.js";
import { Composer, Feed } from "../../parts/composer.js";
import { ModelPicker, useModels } from "../../parts/models.js";
import { Run } from "./run.js";

const MOST_SHOWN = 50;
/** With `tools` null, the agent has them all. */
const choice = shared({ model: "default", tools: null }, "agent-setup");
const choose = (fields) => choice.set({ ...choice.get(), ...fields });

function ToolChoice({ chosen, onClose }) {
  const tools = useData("/agent/tools");
  function list({ data }) {
    const all = [...data.filter((tool) => tool.available).map((tool) => tool.name), "ask_user"];
    const now = chosen ?? all;
    const toggle = (name) => choose({ tools: now.includes(name) ? now.filter((one) => one !== name) : [...now, name] });
    return html`
      <div class="row">
        <button type="button" onClick=${() => choose({ tools: null })}>All</button>
        <button type="button" onClick=${() => choose({ tools: [] })}>None</button>
      </div>
      <div class="checks">${all.map(
        (name) =>
          html`<label><input type="checkbox" checked=${now.includes(name)} onChange=${() => toggle(name)} />${name}</label>`,
      )}</div>`;
  }
  return html`<${Dialog} title="Tools that the agent may use" onClose=${onClose}><${Loaded} from=${tools}>${list}<//><//>`;
}

function TaskBox({ session, isBusy, onStarted }) {
  const [{ model, tools }, models, action] = [choice.use(), useModels(), useAction()];
  const [[files, setFiles], [isChoosing, setChoosing]] = [useState([]), useState(false)];
  const attach = (picked) => action.run(async () => setFiles([...files, ...(await Promise.all(picked.map(upload)))]));
  async function onSend(text) {
    if (isBusy || action.busy || !text.trim()) return false;
    let run;
    await action.run(async () => {
      const task = files.length ? `${text}\n\nFiles: ${files.join(", ")}` : text;
      run = await post("/agent/run", { task, model, tools, session_id: session, background: true, stream: true });
      setFiles([]);
      await onStarted();
      go("agent", "sessions", run.session_id);
    });
    return Boolean(run);
  }
  const above = html`<${Problem} error=${action.error} />
    <div class="row">${files.map(
      (path, n) =>
        html`<button type="button" aria-label="Leave out ${path}" onClick=${() => setFiles(files.toSpliced(n, 1))}>${path} ×</button>`,
    )}</div>`;
  return html`
    <${Composer} label="Task" placeholder="What should the agent do?" onSend=${onSend} onFiles=${attach} above=${above}>
      <${ModelPicker} models=${models} value=${model} onChange=${(next) => choose({ model: next })} />
      <button type="button" onClick=${() => setChoosing(true)}>Tools: ${tools?.length ?? "all"}</button>
      <${FilePicker} multiple onFiles=${attach}>Upload<//>
      <button class="primary push" disabled=${isBusy || action.busy}>Run</button>
    <//>
    ${isChoosing && html`<${ToolChoice} chosen=${tools} onClose=${() => setChoosing(false)} />`}`;
}

function SessionList({ runs, current }) {
  const sessions = [...Map.groupBy(runs, (run) => run.session_id)].slice(0, MOST_SHOWN);
  const link = (id) => ({ href: linkTo("agent", "sessions", id), "aria-current": id === current ? "page" : null });
  return html`<nav class="sessions" aria-label="Sessions">
    <a class="button" href=${linkTo("agent")}>New session</a>
    ${sessions.map(
      ([id, own]) => html`<a key=${id} ...${link(id)}>
        <span class="clipped">${own.at(-1).task}</span>
        <small class="row tight muted">${moment(own[0].created_at)}<${Badge} of=${own[0].status} /></small>
      </a>`,
    )}
  </nav>`;
}

export function Sessions({ id }) {
  const runs = useData("/agent/runs?limit=1000");
  function view({ data }) {
    const own = data.filter((run) => run.session_id === id).reverse();
    return html`<div class="split">
      <${SessionList} runs=${data} current=${id} />
      <div class="workbench">
        <${Feed} key=${id}>
          ${
            own.length === 0 &&
            html`<${Empty} title=${id ? "This session has no runs" : "Give the agent a task"}>
              Try “Walk through this workspace”. It asks before it writes a file or runs a command.
            <//>`
          }
          ${own.map((run) => html`<${Run} key=${run.id} summary=${run} onChange=${runs.reload} />`)}
        <//>
        <${TaskBox} session=${id} isBusy=${own.some(isOpen)} onStarted=${runs.reload} />
      </div>
    </div>`;
  }
  return html`<${Loaded} from=${runs}>${view}<//>`;
}
