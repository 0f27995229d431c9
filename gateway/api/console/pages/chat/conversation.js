import { at, get, stream } from "../../core/api.js";
import { parseHiddenHeader } from "../../parts/hidden.js";
import { listEarlier, listShown, listVersions, requestFor } from "./history.js";
import { changed, markUnsaved, save } from "./saving.js";
import { redraw } from "./session.js";

const MAX_TURNS = 1000;
const BYPASS_CACHE = { "cache-control": "no-cache" };

export const isBusy = (chat) => chat.underWay.size > 0;
const listColumns = (chat) => chat.content.setup.columns.filter((column) => column.model);

function blankReply(chat, column, model) {
  const { system, sampling } = chat.content.setup;
  return { column, model, system, sampling: { ...sampling }, text: "", reasoning: "", unfinished: true };
}

/** Sends the draft to each model, unless it is empty or a reply is arriving. */
export function send(chat) {
  const { turns, draft } = chat.content;
  if (isBusy(chat) || !(draft.text.trim() || draft.images.length)) return;
  if (turns.length >= MAX_TURNS) throw new Error(`A chat takes up to ${MAX_TURNS} messages. Start a new one.`);
  const turn = { ...draft, replies: listColumns(chat).map(({ id, model }) => blankReply(chat, id, model)) };
  turns.push(turn);
  chat.failures.clear();
  chat.content.draft = { text: "", images: [] };
  for (const reply of turn.replies) answer(chat, turn, reply, {});
  save(chat);
}

export function stop(chat) {
  for (const control of chat.underWay.values()) control.abort();
}

export function showVersion(chat, turn, reply) {
  for (const version of listVersions(turn, reply)) version.set_aside = version !== reply;
  changed(chat);
}

/** Removes one version of a reply, and shows the newest that is left. */
export function removeReply(chat, turn, reply) {
  turn.replies = turn.replies.filter((other) => other !== reply);
  const newest = listVersions(turn, reply).at(-1);
  if (newest) showVersion(chat, turn, newest);
  changed(chat);
}

export function removeTurn(chat, turn) {
  chat.content.turns = chat.content.turns.filter((other) => other !== turn);
  changed(chat);
}

/** Asks for another version of a reply. The earlier one is kept, and is shown again if the new one fails. */
export async function regenerate(chat, turn, earlier) {
  if (listVersions(turn, earlier).some((version) => chat.underWay.has(version))) return;
  const model = listColumns(chat).find((column) => column.id === earlier.column)?.model ?? earlier.model;
  const reply = blankReply(chat, earlier.column, model);
  turn.replies.splice(turn.replies.findLastIndex((other) => other.column === reply.column) + 1, 0, reply);
  chat.failures.delete(earlier);
  if (!earlier.text && !earlier.reasoning) removeReply(chat, turn, earlier);
  showVersion(chat, turn, reply);
  const isWhole = await answer(chat, turn, reply, BYPASS_CACHE);
  const hasText = reply.text || reply.reasoning;
  if (isWhole || !earlier.text || (hasText && !reply.error)) return;
  if (!hasText) removeReply(chat, turn, reply);
  if (reply.error) chat.failures.set(earlier, `The new reply failed, so this one is kept. ${reply.error}`);
  showVersion(chat, turn, earlier);
}

/** Asks every model again about a message, as after an edit. */
export function resend(chat, turn) {
  for (const { id, model } of listColumns(chat)) {
    const earlier = listShown(turn).find((reply) => reply.column === id);
    if (earlier) {
      regenerate(chat, turn, earlier);
    } else {
      const reply = blankReply(chat, id, model);
      turn.replies.push(reply);
      answer(chat, turn, reply, BYPASS_CACHE);
    }
  }
}

/** Fills in a reply as it arrives, and returns whether it came whole. */
async function answer(chat, turn, reply, headers) {
  const control = new AbortController();
  const began = performance.now();
  const receiveReply = () => receive(chat, turn, reply, { headers, signal: control.signal }, began);
  let isWhole = false;
  chat.underWay.set(reply, control);
  changed(chat);
  try {
    const requestId = await receiveReply().catch((error) => {
      if (!mayBeAboutEarlierImages(chat, turn, reply, error)) throw error;
      reply.without_images = true;
      return receiveReply();
    });
    isWhole = true;
    addCost(chat, reply, requestId);
  } catch (error) {
    if (control.signal.aborted) reply.note = "Stopped";
    else reply.error = error.message;
    if (!reply.answered_by) reply.without_images = false;
  }
  chat.underWay.delete(reply);
  reply.unfinished = false;
  reply.seconds = secondsSince(began);
  changed(chat);
  return isWhole;
}

const secondsSince = (began) => (performance.now() - began) / 1000;

/** Not every provider says which models can see, or names the image when it refuses one. */
function mayBeAboutEarlierImages(chat, turn, reply, error) {
  const namesImages = /image|vision|multimodal/i.test(error.message);
  const isRefusal = error.status === 400 || error.status === 413 || (error.status && namesImages);
  return isRefusal && listEarlier(chat, turn, reply).some((message) => message.images.length);
}

/** Streams one request into the reply, and returns the request's id. */
async function receive(chat, turn, reply, options, began) {
  const body = { ...(await requestFor(chat, turn, reply)), stream: true, stream_options: { include_usage: true } };
  let requestId;
  let isDone = false;
  let frame = 0;
  function onOpen(headers) {
    requestId = headers.get("x-request-id");
    reply.answered_by = decodeURIComponent(headers.get("x-hobgate-model") ?? reply.model);
    reply.cache = headers.get("x-hobgate-cache");
    reply.hidden = parseHiddenHeader(headers.get("x-hobgate-hidden"));
    reply.first_token_seconds = secondsSince(began);
  }
  function onEvent(chunk) {
    isDone ||= chunk === null;
    if (chunk?.error) throw new Error(chunk.error.message);
    const { delta, finish_reason } = chunk?.choices?.[0] ?? {};
    reply.text += delta?.content ?? delta?.refusal ?? "";
    reply.reasoning += delta?.reasoning_content ?? "";
    reply.prompt_tokens = chunk?.usage?.prompt_tokens ?? reply.prompt_tokens;
    reply.completion_tokens = chunk?.usage?.completion_tokens ?? reply.completion_tokens;
    if (finish_reason === "length") reply.note = "Cut off at the token limit";
    markUnsaved(chat);
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(redraw);
  }
  await stream("/v1/chat/completions", { ...options, body }, onEvent, onOpen).catch((error) => {
    // A browser reports a lost connection as a `TypeError`, in words of its own.
    if (!(error instanceof TypeError)) throw error;
  });
  if (!isDone) throw new Error("The reply broke off.");
  return requestId;
}

async function addCost(chat, reply, requestId) {
  const found = await get(at`/usage/requests?id=${requestId}`).catch(() => null);
  if (!found?.data.length) return;
  reply.cost = found.data[0].cost;
  changed(chat);
}
