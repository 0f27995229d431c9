import { at, post, remove } from "../../core/api.js";
import { submitting, useAction, useData } from "../../core/hooks.js";
import { go, html, linkTo, useState } from "../../core/view.js";
import { Action, Badge, Dialog, Empty, Field, Loaded, Problem, Table } from "../../parts/basics.js";

function Skill({ name }) {
  const skill = useData(at`/agent/skills/${name}`);
  return html`<${Dialog} title=${name} onClose=${() => go("agent", "skills")}>
    <${Loaded} from=${skill}>${({ text }) => html`<pre tabindex="0">${text ?? "Its SKILL.md is gone."}</pre>`}<//>
  <//>`;
}

/** This says which skills of a repository were installed, and why each of the others was not. */
function Installed({ result: { data, problems } }) {
  const leftOut = Object.entries(problems).map(([path, cause]) => `${path} was left out: ${cause}`);
  return html`
    <p role="status">Installed: ${data.map((skill) => skill.name).join(", ")}.</p>
    <${Problem} error=${leftOut.length > 0 && { message: leftOut.join("\n") }} />`;
}

export function Skills({ id }) {
  const [skills, action] = [useData("/agent/skills"), useAction()];
  const [result, setResult] = useState(null);
  const install = submitting((fields, form) =>
    action.run(async () => {
      setResult(null);
      setResult(await post("/agent/skills", fields));
      form.reset();
      skills.reload();
    }),
  );
  const discard = (name) =>
    confirm(`Remove the skill ${name}?`) && remove(at`/agent/skills/${name}`).then(skills.reload);
  const columns = {
    Skill: (skill) => html`<a href=${linkTo("agent", "skills", skill.name)}>${skill.name}</a>`,
    State: (skill) => html`<${Badge} of=${skill.status} />`,
    From: (skill) =>
      skill.repo_url === "local_distilled"
        ? "A run here"
        : html`<div class="clipped" title=${skill.repo_url}>${skill.repo_url}</div>`,
    "Succeeded#": (skill) => `${skill.successes} of ${skill.uses}`,
    "What it is for": (skill) => html`<div class="wide">${skill.description}</div>`,
    "": (skill) =>
      html`<${Action} class="quiet" aria-label="Remove ${skill.name}" does=${() => discard(skill.name)}>Remove<//>`,
  };
  const view = ({ data }) =>
    data.length
      ? html`<${Table} label="Skills" columns=${columns} rows=${data} keyOf=${(skill) => skill.name} />`
      : html`<${Empty} title="No skills yet">The agent makes one from a run that went well, and uses it for similar tasks.<//>`;
  return html`
    <${Loaded} from=${skills}>${view}<//>
    <form class="card stack" onSubmit=${install}>
      <h2>Install skills</h2>
      <${Field} label="Git repository"><input name="repo_url" required spellcheck="false" /><//>
      <div class="fields">
        <${Field} label="Alias (optional)"><input name="alias" spellcheck="false" placeholder="team-a" /><//>
        <${Field} label="Branch (optional)"><input name="ref" spellcheck="false" placeholder="Or a tag or commit" /><//>
      </div>
      <p class="muted">An alias settles a clash of names. It renames a lone skill, and is put before the names of several.</p>
      <${Problem} error=${action.error} />
      ${result && html`<${Installed} result=${result} />`}
      <div class="row"><button disabled=${action.busy}>Install</button><span class="muted">It runs no code, and grants no permission.</span></div>
    </form>
    ${id && html`<${Skill} key=${id} name=${id} />`}`;
}
