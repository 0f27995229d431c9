import { at, get, isTemporary, request, retrying } from "../../core/api.js";
import { html, useEffect, useState } from "../../core/view.js";
import { changed, save } from "./saving.js";
import { isUnsent, redraw } from "./session.js";

const MAX_IMAGES = 10;
const MAX_IMAGE_BYTES = 20_000_000;
const MAX_FIRST_UPLOAD_MS = 30_000;

function toDataAddress(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

async function download(chat, id) {
  try {
    const response = await request(at`/chats/images/${id}`);
    return await toDataAddress(await response.blob());
  } catch (error) {
    chat.images.delete(id);
    if (error.status === 404)
      throw new Error("An image of this chat is gone from the server. Remove it from its message.");
    throw error;
  }
}

/** Returns the promise of an image's `data:` address. */
export function loadImage(chat, id) {
  if (isUnsent(id)) return Promise.resolve(id);
  if (!chat.images.has(id)) chat.images.set(id, download(chat, id));
  return chat.images.get(id);
}

/** Stores an image and returns its id. If the server is away, it returns the address, which the next save uploads. */
async function store(chat, file) {
  const address = await toDataAddress(file);
  try {
    const { id } = await get("/chats/images", { body: file, waitMs: MAX_FIRST_UPLOAD_MS });
    chat.images.set(id, Promise.resolve(address));
    return id;
  } catch (error) {
    if (!isTemporary(error)) throw error;
    return address;
  }
}

async function addToDraft(chat, files) {
  if (chat.content.draft.images.length + files.length > MAX_IMAGES) {
    throw new Error(`A message takes up to ${MAX_IMAGES} images.`);
  }
  for (const file of files) {
    if (!file.type.startsWith("image/") || !file.size || file.size > MAX_IMAGE_BYTES) {
      throw new Error(`${file.name} is not an image of up to 20 MB.`);
    }
    if (chat.isDropped) return;
    const image = await store(chat, file);
    chat.content.draft.images.push(image);
    changed(chat);
  }
}

/** Stores the files and adds them to the draft, after any that are on their way. */
export async function attach(chat, files) {
  const earlier = chat.attaching?.catch(() => {});
  const attaching = Promise.resolve(earlier).then(() => addToDraft(chat, files));
  chat.attaching = attaching;
  try {
    await attaching;
  } finally {
    if (chat.attaching === attaching) chat.attaching = null;
    save(chat);
    redraw();
  }
}

function Thumbnail({ chat, id, name }) {
  const [state, setState] = useState({});
  useEffect(() => {
    const control = new AbortController();
    retrying(() => loadImage(chat, id), control.signal).then(
      (src) => control.signal.aborted || setState({ src }),
      (error) => control.signal.aborted || setState({ error }),
    );
    return () => control.abort();
  }, [chat, id]);
  if (state.src) return html`<img class="thumb" src=${state.src} alt=${name} />`;
  return html`<span class="muted">${state.error ? `${name} cannot be loaded.` : "Loading…"}</span>`;
}

/** Shows the images of a draft or a turn. With `onRemove`, each has a button that removes it. */
export function Images({ chat, ids, onRemove }) {
  const items = ids.map(
    (id, n) => html`<span class="attachment" key="${n} ${id}">
      <${Thumbnail} chat=${chat} id=${id} name="Image ${n + 1}" />
      ${onRemove && html`<button type="button" class="quiet" aria-label="Remove image ${n + 1}" onClick=${() => onRemove(n)}>×</button>`}
    </span>`,
  );
  return html`<div class="row">${items}</div>`;
}
