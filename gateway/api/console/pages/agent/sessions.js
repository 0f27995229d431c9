import { at, post, remove, upload } from "../../core/api.js";
import { isOpen, useAction, useData } from "../../core/hooks.js";
import { go, html, shared, useState } from "../../core/view.js";
import { Action, Dialog, Empty, FilePicker, Loaded, Problem } from "../../parts/basics.js";
import { Composer, Feed } from "../../parts/composer.js";
import { ModelPicker, useModels } from "../../parts/models.js";
import { Run } from "./run.js";
import { SessionList } from "./session-list.js";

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

function TaskBox({ session, isBusy, onStarted, onDelete }) {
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
      ${onDelete && html`<${Action} class="quiet" does=${onDelete}>Delete session<//>`}
      <button class="primary push" disabled=${isBusy || action.busy}>Run</button>
    <//>
    ${isChoosing && html`<${ToolChoice} chosen=${tools} onClose=${() => setChoosing(false)} />`}`;
}

export function Sessions({ id }) {
  const session = useData(id && at`/agent/sessions/${id}/runs`);
  const [version, setVersion] = useState(0);
  const runs = session.data?.data.toReversed() ?? [];
  function onChange() {
    setVersion((old) => old + 1);
    return session.reload();
  }
  async function discard() {
    if (!confirm("Delete this session? A run that is still open is cancelled. The workspace's files stay.")) return;
    await Promise.all(runs.filter(isOpen).map((run) => post(at`/agent/runs/${run.id}/cancel`)));
    await remove(at`/agent/sessions/${id}`);
    go("agent");
    setVersion((old) => old + 1);
  }
  const empty = html`<${Empty} title=${id ? "This session has no runs" : "Give the agent a task"}>
    Try “Walk through this workspace”. It asks before it writes a file or runs a command.
  <//>`;
  const view = () =>
    runs.length ? runs.map((run) => html`<${Run} key=${run.id} summary=${run} onChange=${onChange} />`) : empty;
  return html`<div class="split">
    <${SessionList} current=${id} version=${version} />
    <div class="workbench">
      <${Feed} key=${id}>${id ? html`<${Loaded} from=${session}>${view}<//>` : empty}<//>
      <${TaskBox} session=${id} isBusy=${runs.some(isOpen)} onStarted=${onChange} onDelete=${session.data && discard} />
    </div>
  </div>`;
}
