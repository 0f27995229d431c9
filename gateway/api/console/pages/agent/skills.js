import { at, post, remove } from "../../core/api.js";
import { submitting, useAction, useData } from "../../core/hooks.js";
import { go, html, linkTo } from "../../core/view.js";
import { Action, Badge, Dialog, Empty, Field, Loaded, Problem, Table } from "../../parts/basics.js";

function Skill({ name }) {
  const skill = useData(at`/agent/skills/${name}`);
  return html`<${Dialog} title=${name} onClose=${() => go("agent", "skills")}>
    <${Loaded} from=${skill}>${({ text }) => html`<pre>${text ?? "Its SKILL.md is gone."}</pre>`}<//>
  <//>`;
}

export function Skills({ id }) {
  const [skills, action] = [useData("/agent/skills"), useAction()];
  const install = submitting((fields, form) =>
    action.run(async () => {
      await post("/agent/skills", fields);
      form.reset();
      skills.reload();
    }),
  );
  const discard = (name) =>
    confirm(`Remove the skill ${name}?`) && remove(at`/agent/skills/${name}`).then(skills.reload);
  const columns = {
    Skill: (skill) => html`<a href=${linkTo("agent", "skills", skill.name)}>${skill.name}</a>`,
    State: (skill) => html`<${Badge} of=${skill.status} />`,
    From: (skill) => (skill.repo_url === "local_distilled" ? "A run here" : skill.repo_url),
    "Succeeded#": (skill) => `${skill.successes} of ${skill.uses}`,
    "What it is for": (skill) => html`<div class="wide">${skill.description}</div>`,
    "": (skill) => html`<${Action} class="quiet" does=${() => discard(skill.name)}>Remove<//>`,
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
      <${Problem} error=${action.error} />
      <div class="row"><button disabled=${action.busy}>Install</button><span class="muted">It runs no code, and grants no permission.</span></div>
    </form>
    ${id && html`<${Skill} key=${id} name=${id} />`}`;
}
