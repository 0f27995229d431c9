import { apiKey, isTemporary } from "../../core/api.js";
import { useAction } from "../../core/hooks.js";
import { go, html, linkTo, useEffect, useLayoutEffect, useRef, useState } from "../../core/view.js";
import { Empty, Problem } from "../../parts/basics.js";
import { useModels } from "../../parts/models.js";
import { ChatList } from "./list.js";
import { loadChat, newChat, refresh, releaseOthers } from "./loading.js";
import { changes, followKey, isEmpty, lastId, openChats, reloadList, saves } from "./session.js";
import { hasOldChat, takeOverOldChat } from "./takeover.js";
import { Workbench } from "./workbench.js";

const RETRY_DELAY_MS = 3000;

/** Returns `{chat, error, retry, startNew}` for the chat that the address names, or else for the one shown last. */
function useChat(id) {
  const [state, setState] = useState({});
  const latest = useRef();
  async function show(open) {
    latest.current = open;
    try {
      const chat = await open();
      if (latest.current !== open) return;
      releaseOthers(chat);
      chat.isLeft = false;
      setState({ chat });
      refresh(chat);
    } catch (error) {
      if (latest.current !== open) return;
      setState({ error });
      if (isTemporary(error)) setTimeout(() => latest.current === open && show(open), RETRY_DELAY_MS);
    }
  }
  function openLast() {
    if (!lastId.get()) return newChat();
    return loadChat(lastId.get()).catch((error) => {
      if (error.status !== 404) throw error;
      return newChat();
    });
  }
  const retry = () => show(id ? () => loadChat(id) : openLast);
  useLayoutEffect(() => {
    const isShown = id && state.chat === openChats.get(id) && state.chat;
    if (!isShown) retry();
    return () => {
      latest.current = null;
    };
  }, [id, apiKey.get()]);
  function startNew() {
    lastId.set(null);
    if (state.chat) state.chat.isLeft = true;
    if (id) go("chat");
    else show(newChat);
  }
  return { ...state, retry, startNew };
}

/** Keeps the address on the chat that is shown, which gets one with its first words and a new one as a copy. */
function useAddressOf(chat, addressedId) {
  const id = chat && (chat.title || !isEmpty(chat.content)) ? chat.id : null;
  function takeAddressFrom(earlierId) {
    const [, page, named] = location.hash.split("/");
    if ((page || "chat") === "chat" && (named ?? "") === earlierId) location.replace(linkTo("chat", id));
  }
  useLayoutEffect(() => {
    // After "New chat", the last chat is drawn once more under the bare address, and must not take it back.
    if (!id || (chat.isLeft && !addressedId)) return;
    lastId.set(id);
    takeAddressFrom("");
  }, [id, addressedId]);
  useLayoutEffect(() => {
    if (id && chat.copiedFrom) takeAddressFrom(chat.copiedFrom);
  }, [id]);
}

/** Follows the saves of this browser's other tabs at once, and those from elsewhere when this tab gets the focus. */
function useRefresh(chat) {
  useEffect(() => {
    function onFocus() {
      reloadList();
      if (chat) refresh(chat);
    }
    function onSave({ data: id }) {
      if (id === chat?.id) refresh(chat);
    }
    addEventListener("focus", onFocus);
    saves.addEventListener("message", onSave);
    return () => {
      removeEventListener("focus", onFocus);
      saves.removeEventListener("message", onSave);
    };
  }, [chat]);
}

function OldChat() {
  const action = useAction();
  const takeOver = () => action.run(async () => go("chat", await takeOverOldChat()));
  useEffect(() => {
    if (hasOldChat()) takeOver();
  }, []);
  const message = `This tab's earlier chat is not on the server yet, and stays in the tab. ${action.error?.message}`;
  return html`<${Problem} error=${action.error && { message }} retry=${takeOver} />`;
}

function Unopened({ error, retry }) {
  let shown = html`<${Problem} error=${error} retry=${retry} />`;
  if (!error) shown = html`<p class="loading" role="status">Loading…</p>`;
  if (error?.status === 404 || error?.status === 400) {
    shown = html`<${Empty} title="There is no such chat">It was deleted, or belongs to another key. Choose one from the list, or start a new one.<//>`;
  }
  return html`<div class="workbench"><h1 class="unseen">Chat</h1>${shown}</div>`;
}

export function Chat({ path, health }) {
  followKey();
  changes.use();
  const models = useModels();
  const { chat, error, retry, startNew } = useChat(path[0] || undefined);
  useAddressOf(chat, path[0]);
  useRefresh(chat);
  const workbench = html`<${Workbench} key=${chat} chat=${chat} models=${models} health=${health} onDeleted=${startNew} />`;
  return html`
    <${OldChat} />
    <div class="split">
      <${ChatList} currentId=${chat?.id} onNew=${startNew} />
      ${chat ? workbench : html`<${Unopened} error=${error} retry=${retry} />`}
    </div>`;
}
