import { apiKey, at, get, isTemporary, post } from "../../core/api.js";
import {
  followKey,
  holdChat,
  isEmpty,
  isUnsent,
  lastId,
  listImages,
  listMessagesOfUser,
  makeId,
  openChats,
  redraw,
  reloadList,
  STORED,
  saves,
} from "./session.js";

const SAVE_DELAY_MS = 700;
const RETRY_DELAY_MS = 3000;
const MAX_SAVE_MS = 30_000;
const MAX_UNANSWERED_REVISIONS = 50;
const MAX_TITLE_CHARS = 190;
// A browser finishes a request after its page has closed only if the body is under 64 KiB.
const MAX_KEEPALIVE_BYTES = 60_000;

const isOwn = (chat) => !chat.isDropped && chat.key === apiKey.get();
const isOnServer = (chat) => chat.replaces.some(Boolean);
export const listUnsaved = () =>
  [...openChats.values()].filter((chat) => isOwn(chat) && (chat.isUnsaved || chat.saving));

/** Call this after each change to a chat's content. It draws the change now, and saves it soon. */
export function changed(chat) {
  markUnsaved(chat);
  redraw();
}

export function markUnsaved(chat) {
  chat.isUnsaved = isOnServer(chat) || !isEmpty(chat.content);
  saveLater(chat, SAVE_DELAY_MS);
}

function saveLater(chat, delayMs) {
  chat.timer ??= setTimeout(() => {
    chat.timer = null;
    save(chat);
  }, delayMs);
}

/** Saves what is unsaved, after any save that is under way. A failure is left in `chat.saveError`. */
export async function save(chat) {
  while (chat.saving) await chat.saving;
  if (!chat.isUnsaved || !isOwn(chat)) return;
  chat.saving = saveOnce(chat);
  await chat.saving;
  chat.saving = null;
  keepUnsavedInTab();
  redraw();
}

async function saveOnce(chat) {
  try {
    await upload(chat).catch((error) => {
      if (error.status !== 409 || !isOwn(chat)) throw error;
      becomeCopy(chat);
      return upload(chat);
    });
    chat.saveError = null;
    reloadList();
    saves.postMessage(chat.id);
  } catch (error) {
    chat.isUnsaved = true;
    chat.saveError = error;
    if (isTemporary(error)) saveLater(chat, RETRY_DELAY_MS);
  }
}

/** Names a new revision. Until the server answers, it may hold that one or any before it. */
function prepareSave(chat) {
  const body = { content: chat.content, revision: makeId(), replaces: chat.replaces, title: chat.newTitle };
  chat.replaces = [...chat.replaces, body.revision];
  // In a long outage, only the first and the last attempts can have arrived.
  if (chat.replaces.length > MAX_UNANSWERED_REVISIONS) chat.replaces.splice(MAX_UNANSWERED_REVISIONS / 2, 1);
  return body;
}

const findUnsentImage = (chat) => listImages(chat.content).find(isUnsent);

/** Uploads the images that were added while the server was away, and gives the messages their ids. */
async function uploadUnsentImages(chat) {
  for (let address = findUnsentImage(chat); address && isOwn(chat); address = findUnsentImage(chat)) {
    const { id } = await post("/chats/images", toBlob(address));
    chat.images.set(id, Promise.resolve(address));
    for (const message of listMessagesOfUser(chat.content)) {
      message.images = message.images.map((image) => (image === address ? id : image));
    }
  }
}

async function upload(chat) {
  await uploadUnsentImages(chat);
  if (!isOwn(chat)) return;
  const body = prepareSave(chat);
  chat.isUnsaved = false;
  const saved = await get(at`/chats/${chat.id}`, { method: "PUT", body, waitMs: MAX_SAVE_MS });
  chat.replaces = chat.replaces.slice(chat.replaces.indexOf(body.revision));
  chat.title = saved.title;
  chat.newTitle = undefined;
  // Another tab may have removed an image that this one still shows.
  for (const id of saved.missing_images) {
    const address = await chat.images.get(id)?.catch(() => null);
    if (address && isOwn(chat)) await post("/chats/images", toBlob(address));
  }
}

/** The content security policy lets no script fetch a `data:` address, so it is decoded here. */
export function toBlob(address) {
  const [, type, base64] = address.match(/^data:([^;,]*);base64,(.*)$/s);
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let n = 0; n < letters.length; n++) bytes[n] = letters.charCodeAt(n);
  return new Blob([bytes], { type });
}

/** Another tab has changed or deleted the chat. That tab's version stays, and this one goes on under a new id. */
function becomeCopy(chat) {
  openChats.delete(chat.id);
  chat.copiedFrom = chat.id;
  chat.id = makeId();
  if (lastId.get() === chat.copiedFrom) lastId.set(chat.id);
  chat.replaces = [""];
  chat.newTitle = `${chat.title.slice(0, MAX_TITLE_CHARS) || "Chat"} (copy)`;
  openChats.set(chat.id, chat);
  redraw();
}

/** Keeps what the server may lack in the tab's storage, for the next load. It returns whether there was room. */
function keepUnsavedInTab() {
  const unsaved = listUnsaved().map(({ id, title, content, replaces }) => ({ id, title, content, replaces }));
  if (!unsaved.length) {
    sessionStorage.removeItem(STORED.unsaved);
    return true;
  }
  if (tryToKeep(JSON.stringify(unsaved))) return true;
  // The storage holds about 5 MB, and a large photo must not cost the text its place.
  tryToKeep(JSON.stringify(unsaved, leaveOutUnsentImages));
  return false;
}

const leaveOutUnsentImages = (name, value) => (name === "images" ? value.filter((image) => !isUnsent(image)) : value);

function tryToKeep(text) {
  try {
    sessionStorage.setItem(STORED.unsaved, text);
    return true;
  } catch {
    return false;
  }
}

function restoreUnsaved() {
  try {
    for (const stored of JSON.parse(sessionStorage.getItem(STORED.unsaved)) ?? []) changed(holdChat(stored));
  } catch {
    sessionStorage.removeItem(STORED.unsaved);
  }
}

/** The tab may be closing, and its storage with it, so each unsaved chat is also sent a last time. */
function leavePage() {
  followKey();
  for (const chat of listUnsaved()) {
    if (findUnsentImage(chat)) continue;
    const body = prepareSave(chat);
    if (!fitsKeepalive(body)) continue;
    get(at`/chats/${chat.id}`, { method: "PUT", body, keepalive: true }).catch(() => {});
  }
  keepUnsavedInTab();
}

const fitsKeepalive = (value) => new Blob([JSON.stringify(value)]).size < MAX_KEEPALIVE_BYTES;

addEventListener("pagehide", leavePage);
addEventListener("beforeunload", (event) => {
  const unsaved = listUnsaved();
  const isAtRisk = !keepUnsavedInTab() || unsaved.some((chat) => chat.saveError || !fitsKeepalive(chat.content));
  const isAttaching = [...openChats.values()].some((chat) => chat.attaching);
  if (isAttaching || (unsaved.length && isAtRisk)) event.preventDefault();
});
// Another tab may open the chat next, and should find it whole.
addEventListener("blur", () => listUnsaved().forEach(save));
restoreUnsaved();
