import { apiKey } from "../../core/api.js";
import { shared } from "../../core/view.js";

/** The names under which the chat uses this tab's storage. */
export const STORED = {
  unsaved: "chat-unsaved",
  oldTurns: "chat-turns",
  oldSetup: "chat-setup",
  oldId: "chat-takeover",
};

/** `crypto.randomUUID` is missing from a page that is served over plain HTTP. */
export const makeId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export const defaultSetup = () => ({ columns: [{ id: "first", model: "default" }], system: "", sampling: {} });

/** The chats that this tab holds, by id: the one that is shown, and any that is being answered or saved. */
export const openChats = new Map();
/** A new chat begins with the settings that were chosen last. */
export const lastSetup = shared(defaultSetup(), "chat-last-setup");
/** `#/chat` leads to the chat that was shown last. */
export const lastId = shared(null, "chat-last-id");
/** Chats are changed in place, so this counts the changes for the page that draws them. */
export const changes = shared(0);
/** This counts the changes to the server's list of chats. */
export const listChanges = shared(0);
/** Each save is announced here with its chat's id, to this browser's other tabs. */
export const saves = new BroadcastChannel("chat-saves");

export const redraw = () => changes.set(changes.get() + 1);
export const reloadList = () => listChanges.set(listChanges.get() + 1);
export const isEmpty = ({ turns, draft }) => !(turns.length || draft.text || draft.images.length);
export const listMessagesOfUser = ({ turns, draft }) => [...turns, draft];
export const listImages = (content) => listMessagesOfUser(content).flatMap((message) => message.images);
/** Until the server has taken an image and given it an id, a message holds the image's `data:` address instead. */
export const isUnsent = (image) => image.startsWith("data:");

/** A reload can end a new version of a reply before its first word. The version before it is then shown again. */
function dropEmptyVersions(content) {
  for (const { replies } of content.turns) {
    for (const empty of replies.filter((reply) => reply.unfinished && !reply.text && !reply.reasoning)) {
      const earlier = replies.findLast((reply) => reply.column === empty.column && reply !== empty);
      if (!earlier) continue;
      replies.splice(replies.indexOf(empty), 1);
      if (!empty.set_aside) earlier.set_aside = false;
    }
  }
  return content;
}

/** `replaces` lists the revisions that the server may hold for this content. A new chat has the empty one. */
export function holdChat({ id = makeId(), title = "", content, replaces = [""] }) {
  const chat = {
    id,
    title,
    content: dropEmptyVersions(content),
    replaces,
    key: apiKey.get(),
    isUnsaved: false,
    /** This maps each reply that is arriving to the controller that stops it. */
    underWay: new Map(),
    /** This maps a reply to the reason why its new version failed, until the next message. */
    failures: new Map(),
    /** This maps the id of each image that was loaded to the promise of its `data:` address. */
    images: new Map(),
  };
  openChats.set(id, chat);
  return chat;
}

/** Lets go of a chat. It is not saved again, and its replies stop. */
export function dropChat(chat) {
  chat.isDropped = true;
  clearTimeout(chat.timer);
  for (const control of chat.underWay.values()) control.abort();
  openChats.delete(chat.id);
}

let keyInUse = apiKey.get();

/** Drops all that belongs to an earlier key, and returns whether the key has changed. */
export function followKey() {
  if (keyInUse === apiKey.get()) return false;
  keyInUse = apiKey.get();
  for (const chat of openChats.values()) dropChat(chat);
  sessionStorage.removeItem(STORED.unsaved);
  lastSetup.set(defaultSetup());
  lastId.set(null);
  return true;
}
