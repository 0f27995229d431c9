import { post } from "../../core/api.js";
import { submitting, useAction } from "../../core/hooks.js";
import { html, linkTo, useState } from "../../core/view.js";
import { Dialog, Field, Problem } from "../../parts/basics.js";

const CHECKS = {
  relaxed: "Has these words, whatever the case and punctuation",
  exact: "Is exactly this",
  judge: "Says the same, as a judge model sees it",
};

export function SaveTest({ request, answer, onClose }) {
  const [isSaved, setSaved] = useState(false);
  const action = useAction();
  const question = request.messages.at(-1).content;
  const save = submitting(({ type, value }) =>
    action.run(async () => {
      const slug = question.toLowerCase().match(/[a-z0-9]+/g) ?? [];
      const name = `${slug.join("-").slice(0, 40) || "test"}-${Date.now().toString(36)}`;
      await post("/tests", { name, messages: request.messages, checks: [{ type, value }] });
      setSaved(true);
    }),
  );
  const form = html`<form class="stack" onSubmit=${save}>
    <blockquote class="plain">${question}</blockquote>
    <${Field} label="A right answer">
      <select name="type">${Object.entries(CHECKS).map(([type, about]) => html`<option value=${type}>${about}</option>`)}</select>
    <//>
    <${Field} label="Expected answer"><textarea name="value" rows="5" required defaultValue=${answer}></textarea><//>
    <p class="muted">Cut it down to the words that matter, so that another model can pass.</p>
    <${Problem} error=${action.error} />
    <button class="primary" disabled=${action.busy}>Save</button>
  </form>`;
  const done = html`<p role="status">It is saved. Score any model on <a href=${linkTo("tests")}>your saved tests</a>.</p>`;
  return html`<${Dialog} title="Save as a test" onClose=${onClose}>${isSaved ? done : form}<//>`;
}
