import { at } from "../../core/api.js";
import { moment } from "../../core/format.js";
import { useData } from "../../core/hooks.js";
import { html, linkTo, useEffect, useRef, useState } from "../../core/view.js";
import { Badge, Problem } from "../../parts/basics.js";

const PAGE_SIZE = 20;
const REFRESH_MS = 10_000;

/** This lists the user's sessions a page at a time. It reloads them whenever `version` changes. */
export function SessionList({ current, version }) {
  const [{ search, offset }, setQuery] = useState({ search: "", offset: 0 });
  const sessions = useData(at`/agent/sessions?limit=${PAGE_SIZE}&offset=${offset}&search=${search.trim()}`, REFRESH_MS);
  // The last page stays while the next one loads, so that its buttons keep the focus.
  const shown = useRef();
  shown.current = sessions.data ?? shown.current;
  const page = shown.current;
  const turn = (pages) => setQuery({ search, offset: Math.max(0, offset + pages * PAGE_SIZE) });
  useEffect(() => {
    if (version) sessions.reload();
  }, [version]);
  useEffect(() => {
    if (offset > 0 && sessions.data?.data.length === 0) turn(-1);
  }, [sessions.data]);
  const link = ({ id, title, updated_at, status }) => html`<a key=${id} href=${linkTo("agent", "sessions", id)}
    aria-current=${id === current ? "page" : null}>
    <span class="clipped">${title || id}</span>
    <small class="row tight muted">${moment(updated_at)}${status && html`<${Badge} of=${status} />`}</small>
  </a>`;
  return html`<nav class="agent-sessions" aria-label="Sessions">
    <div class="row">
      <a class="button" href=${linkTo("agent")}>New session</a>
      <input type="search" aria-label="Search the sessions" placeholder="Search the tasks" maxlength="200" value=${search}
        onInput=${(event) => setQuery({ search: event.target.value, offset: 0 })} />
    </div>
    <${Problem} error=${sessions.error} retry=${sessions.reload} />
    <div class="links">${page?.data.map(link)}</div>
    ${search && page?.data.length === 0 && html`<p class="muted" role="status">No session has that text in a task.</p>`}
    ${
      (offset > 0 || page?.has_more) &&
      html`<div class="row spread">
        <button type="button" class="quiet" disabled=${offset === 0} onClick=${() => turn(-1)}>Newer</button>
        <button type="button" class="quiet" disabled=${!page?.has_more} onClick=${() => turn(1)}>Older</button>
      </div>`
    }
  </nav>`;
}
