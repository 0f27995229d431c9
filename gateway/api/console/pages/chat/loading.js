import { at, get, remove } from "../../core/api.js";
import { save } from "./saving.js";
import { dropChat, holdChat, lastId, lastSetup, openChats, redraw, reloadList } from "./session.js";

const isIdle = (chat) => !(chat.isUnsaved || chat.saving || chat.underWay.size || chat.attaching);

export function newChat() {
  return holdChat({ content: { turns: [], draft: { text: "", images: [] }, setup: structuredClone(lastSetup.get()) } });
}

/** Returns the chat as this tab holds it, or else as the server has it. */
export async function loadChat(id) {
  if (openChats.has(id)) return openChats.get(id);
  const { title, content, revision } = await get(at`/chats/${id}`);
  return openChats.get(id) ?? holdChat({ id, title, content, replaces: [revision] });
}

/** Frees the chats, and so the images, that are neither shown nor at work. */
export function releaseOthers(shown) {
  for (const chat of openChats.values()) {
    // A copy stays until its notice has been dismissed.
    if (chat !== shown && isIdle(chat) && !chat.copiedFrom) dropChat(chat);
  }
}

/** Takes up what another tab has saved, unless this one has changes of its own. */
export async function refresh(chat) {
  const { replaces } = chat;
  if (!isIdle(chat) || !replaces.some(Boolean)) return;
  const stored = await get(at`/chats/${chat.id}`).catch(() => null);
  if (!stored || !isIdle(chat)) return;
  // A save or another refresh came between, and only a new reading can tell which is the later.
  if (chat.replaces !== replaces) return refresh(chat);
  chat.title = stored.title;
  if (!replaces.includes(stored.revision)) {
    chat.content = stored.content;
    chat.replaces = [stored.revision];
  }
  redraw();
}

export async function renameChat(chat, title) {
  await save(chat);
  chat.title = (await get(at`/chats/${chat.id}`, { method: "PATCH", body: { title } })).title;
  reloadList();
  redraw();
}

export async function deleteChat(chat) {
  await save(chat);
  // A save that came after the deletion would bring the chat back as a copy.
  chat.isDropped = true;
  try {
    await chat.saving;
    await remove(at`/chats/${chat.id}`);
  } catch (error) {
    if (error.status !== 404) {
      chat.isDropped = false;
      throw error;
    }
  }
  dropChat(chat);
  if (lastId.get() === chat.id) lastId.set(null);
  reloadList();
}
