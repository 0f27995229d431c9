import { loadImage } from "./images.js";

export const listShown = (turn) => turn.replies.filter((reply) => !reply.set_aside);
export const listVersions = (turn, reply) => turn.replies.filter((other) => other.column === reply.column);

/** Returns the reply that counts as a column's own. A column that was added later goes on from the first. */
function findOwnReply(turn, { column, model }) {
  const shown = listShown(turn);
  return shown.find((reply) => reply.column === column) ?? shown.find((reply) => reply.model === model) ?? shown[0];
}

/** Returns the messages before `turn` that a reply's model is told. A message that it failed on is left out. */
export function listEarlier(chat, turn, reply) {
  const { turns } = chat.content;
  return turns.slice(0, turns.indexOf(turn)).flatMap((earlier) => {
    const own = findOwnReply(earlier, reply);
    const asked = { role: "user", text: earlier.text, images: earlier.images };
    if (!own) return [asked];
    if (own.text) return [asked, { role: "assistant", text: own.text, images: [] }];
    return own.error ? [] : [asked];
  });
}

function leaveOutImages({ role, text, images }) {
  const notes = images.map(() => "[An image was left out.]");
  return { role, text: [...notes, text].filter(Boolean).join("\n"), images: [] };
}

/** Returns each message of a reply's request as `{role, text, images}`. */
export function listMessages(chat, turn, reply) {
  const opening = reply.system?.trim() ? [{ role: "system", text: reply.system, images: [] }] : [];
  const earlier = listEarlier(chat, turn, reply);
  const asked = { role: "user", text: turn.text, images: turn.images };
  return [...opening, ...(reply.without_images ? earlier.map(leaveOutImages) : earlier), asked];
}

async function writeMessage(chat, { role, text, images }) {
  if (!images.length) return { role, content: text };
  const addresses = await Promise.all(images.map((id) => loadImage(chat, id)));
  const parts = addresses.map((url) => ({ type: "image_url", image_url: { url } }));
  return { role, content: text ? [{ type: "text", text }, ...parts] : parts };
}

/** Returns the body of the request that gives one reply. */
export async function requestFor(chat, turn, reply) {
  const messages = await Promise.all(listMessages(chat, turn, reply).map((message) => writeMessage(chat, message)));
  return { model: reply.model, messages, ...reply.sampling };
}
