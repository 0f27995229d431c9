import { at } from "../../core/api.js";
import { moment } from "../../core/format.js";
import { useData } from "../../core/hooks.js";
import { html, linkTo, useEffect, useRef, useState } from "../../core/view.js";
import { Problem } from "../../parts/basics.js";
import { listChanges } from "./session.js";

const PAGE_CHATS = 50;
const SEARCH_DELAY_MS = 200;

/** Lists the key's chats. On a narrow screen the list is folded behind a button. */
export function ChatList({ currentId, onNew }) {
  const [typed, setTyped] = useState("");
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState(PAGE_CHATS);
  const [isOpen, setOpen] = useState(false);
  const list = useData(at`/chats?search=${search}&limit=${limit}`);
  const changeCount = listChanges.use();
  // The last page stays while the next loads, so that the list neither flickers nor loses its place.
  const page = useRef();
  page.current = list.data ?? page.current;
  useEffect(() => {
    if (changeCount) list.reload();
  }, [changeCount]);
  useEffect(() => {
    const timer = setTimeout(() => setSearch(typed.trim()), SEARCH_DELAY_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  function startChat() {
    setOpen(false);
    onNew();
  }
  const link = ({ id, title, turns, updated_at }) => html`<li key=${id}>
    <a href=${linkTo("chat", id)} aria-current=${id === currentId ? "page" : null} onClick=${() => setOpen(false)}>
      <span class="clipped">${title}</span>
      <small class="muted">${turns ? "" : "Draft · "}${moment(updated_at)}</small>
    </a>
  </li>`;
  return html`<nav class="chat-list ${isOpen ? "open" : ""}" aria-label="Chats">
    <div class="row">
      <button type="button" class="grow" onClick=${startChat}>New chat</button>
      <button type="button" class="grow unfold" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>All chats</button>
    </div>
    <div class="found">
      <input type="search" aria-label="Search chats" placeholder="Search chats" maxlength="200" value=${typed}
        onInput=${(event) => setTyped(event.target.value)} />
      <${Problem} error=${list.error} retry=${list.reload} />
      ${page.current?.data.length === 0 && html`<p class="muted">${search ? "No chat has these words." : "Your chats will be listed here."}</p>`}
      <ul>${page.current?.data.map(link)}</ul>
      ${page.current?.has_more && html`<button type="button" class="quiet" onClick=${() => setLimit(limit + PAGE_CHATS)}>Show more</button>`}
    </div>
  </nav>`;
}
