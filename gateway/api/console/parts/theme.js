import { html, shared } from "../core/view.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const chosen = shared(null, "theme", localStorage);
export const theme = shared("light");

function apply() {
  document.documentElement.dataset.theme = chosen.get() ?? (prefersDark.matches ? "dark" : "light");
  theme.set(document.documentElement.dataset.theme);
}
prefersDark.addEventListener("change", apply);
apply();

export function ThemeSwitch() {
  const other = theme.use() === "dark" ? "light" : "dark";
  function change() {
    chosen.set(other);
    apply();
  }
  return html`<button type="button" class="quiet" aria-label="Use the ${other} theme" title="Use the ${other} theme"
    onClick=${change}>◐</button>`;
}
