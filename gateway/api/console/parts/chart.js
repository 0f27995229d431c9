import { retrying } from "../core/api.js";
import { html, useEffect, useRef } from "../core/view.js";
import { theme } from "./theme.js";

let library;

/** Loads Chart.js once. A browser remembers that an import failed, so each later attempt has an address of its own. */
function loadLibrary() {
  const load = (failures) => import(`../vendor/chart.js?attempt=${failures}`);
  library ??= retrying(load);
  return library;
}

/** A Chart.js chart. `config(colours)` is asked again when `of` changes. */
export function Chart({ label, config, of }) {
  const canvas = useRef();
  const look = theme.use();
  useEffect(() => {
    let [chart, isGone] = [null, false];
    loadLibrary().then(() => {
      if (isGone) return;
      const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
      const { defaults } = window.Chart;
      Object.assign(defaults, { color: colour("muted"), borderColor: colour("line"), animation: false });
      defaults.maintainAspectRatio = false;
      const colours = [1, 2, 3, 4, 5, 6].map((number) => colour(`series-${number}`));
      chart = new window.Chart(canvas.current, config(colours));
    });
    return () => {
      isGone = true;
      chart?.destroy();
    };
  }, [JSON.stringify(of), look]);
  return html`<figure class="card">
    <figcaption>${label}</figcaption>
    <div class="chart"><canvas ref=${canvas} role="img" aria-label=${label}></canvas></div>
  </figure>`;
}
