import { at, get, post } from "../../core/api.js";
import { toBlob } from "./saving.js";
import { defaultSetup, lastSetup, makeId, reloadList, STORED } from "./session.js";

const REVISION = "taken-over";

function readStored(name) {
  try {
    return JSON.parse(sessionStorage.getItem(name));
  } catch {
    return null;
  }
}

/** Version 0.1.0 kept a tab's one chat in the tab's storage. */
export const hasOldChat = () => readStored(STORED.oldTurns)?.length > 0;

export function removeOldChat() {
  for (const name of [STORED.oldTurns, STORED.oldSetup, STORED.oldId]) sessionStorage.removeItem(name);
}

function convertSetup(old) {
  if (!old) return defaultSetup();
  const columns = old.models.map((model, n) => ({ id: n ? makeId() : "first", model }));
  return { columns, system: old.system, sampling: old.sampling };
}

/** An old reply was known only by its place, which shifted when a model was removed. Its model is surer. */
function convertReplies(replies, columns) {
  const free = columns.slice(1);
  return replies.map((old, n) => {
    const place = free.findIndex((column) => column.model === old.model);
    let column = columns[0].id;
    if (n > 0) column = place < 0 ? makeId() : free.splice(place, 1)[0].id;
    const { model, text, reasoning, system, sampling, note, cache, hidden, cost, seconds } = old;
    return {
      ...{ column, model, text, reasoning, system, sampling, note, cache, hidden, cost, seconds },
      unfinished: old.isOpen,
      error: old.error?.message,
      answered_by: old.answeredBy,
      prompt_tokens: old.usage?.prompt_tokens,
      completion_tokens: old.usage?.completion_tokens,
      first_token_seconds: old.firstToken,
    };
  });
}

/** The id is kept, so that an attempt whose answer was lost does not leave a second chat. */
function chooseId() {
  const id = sessionStorage.getItem(STORED.oldId) ?? makeId();
  try {
    sessionStorage.setItem(STORED.oldId, id);
  } catch {
    // The old chat has filled the storage.
  }
  return id;
}

async function moveToServer() {
  const id = chooseId();
  const setup = convertSetup(readStored(STORED.oldSetup));
  const turns = [];
  for (const old of readStored(STORED.oldTurns)) {
    const images = [];
    for (const address of old.images) images.push((await post("/chats/images", toBlob(address))).id);
    turns.push({ text: old.text, images, replies: convertReplies(old.replies, setup.columns) });
  }
  const body = { content: { turns, setup }, revision: REVISION };
  await get(at`/chats/${id}`, { method: "PUT", body }).catch((error) => {
    // A conflict means that an earlier attempt arrived, and that the chat has gone on since.
    if (error.status !== 409) throw error;
  });
  removeOldChat();
  reloadList();
  return id;
}

let moving = null;

/** Moves the tab's old chat to the server, and returns its id. It leaves the tab only once the server has it. */
export function takeOverOldChat() {
  moving ??= moveToServer().finally(() => {
    moving = null;
  });
  return moving;
}

// An old tab may have settings but no chat.
if (!hasOldChat() && readStored(STORED.oldSetup)) {
  lastSetup.set(convertSetup(readStored(STORED.oldSetup)));
  removeOldChat();
}
