import { at, remove } from "../../core/api.js";
import { asText } from "../../core/format.js";
import { useData } from "../../core/hooks.js";
import { go, html, linkTo } from "../../core/view.js";
import { Action, Dialog, Empty, Loaded, Table } from "../../parts/basics.js";

/** This names the saved tests as a suite or a data set, and in the address of a form that starts with them chosen. */
export const SAVED = "saved";

const expectation = (check) => `${check.type}: ${asText(check.value ?? "")}`;

const Test = ({ test }) => html`<${Dialog} title=${test.name} onClose=${() => go("tests")}>
  ${test.messages.map(({ role, content }) => html`<h3>${role}</h3><blockquote class="plain">${asText(content ?? "")}</blockquote>`)}
  <h3>A right answer</h3>
  ${test.checks.map((check) => html`<blockquote class="plain">${expectation(check)}</blockquote>`)}
<//>`;

export function Tests({ path: [name] }) {
  const tests = useData("/tests");
  const discard = (test) =>
    confirm(`Remove the test ${test.name}?`) && remove(at`/tests/${test.name}`).then(tests.reload);
  const columns = {
    Question: (test) =>
      html`<a class="clipped wide" href=${linkTo("tests", test.name)}>${asText(test.messages.at(-1).content || test.name)}</a>`,
    "A right answer": (test) => html`<div class="clipped">${test.checks.map(expectation).join(", ")}</div>`,
    "": (test) =>
      html`<${Action} class="quiet" aria-label="Remove ${test.name}" does=${() => discard(test)}>Remove<//>`,
  };
  function view({ data }) {
    if (!data.length) {
      return html`<${Empty} title="No saved tests yet">
        In the <a href=${linkTo("chat")}>chat</a>, press “Save as a test” under a reply. Then score any model on your tests.
      <//>`;
    }
    const open = data.find((test) => test.name === name);
    return html`
      <div class="row">
        <a class="button" href=${linkTo("evaluations", SAVED)}>Evaluate a model</a>
        <a class="button" href=${linkTo("bakeoffs", SAVED)}>Compare models</a>
      </div>
      <${Table} label="Saved tests" columns=${columns} rows=${data} keyOf=${(test) => test.name} />
      ${open && html`<${Test} key=${name} test=${open} />`}`;
  }
  return html`<div class="page"><h1>Saved tests</h1><${Loaded} from=${tests}>${view}<//></div>`;
}
