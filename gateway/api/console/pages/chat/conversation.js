import { at, get, stream } from "../../core/api.js";
import { shared } from "../../core/view.js";
import { parseHiddenHeader } from "../../parts/hidden.js";

const MOST_TURNS = 200;

export const setup = shared({ models: ["default"], system: "", sampling: {} }, "chat-setup");
/** Each is `{text, images, replies}`, with a reply for each model. They go on while another page is open. */
export const turns = shared([], "chat-turns");
const underWay = new Map();

// A reload ends what was being written.
turns.set(turns.get().map((turn) => ({ ...turn, replies: turn.replies.map((one) => ({ ...one, isOpen: false })) })));

function contentOf({ text, images }) {
  const parts = images.map((url) => ({ type: "image_url", image_url: { url } }));
  return images.length ? [...(text ? [{ type: "text", text }] : []), ...parts] : text;
}

/** The request that gives one reply. Each model sees its own earlier replies. */
export function requestFor(turnNumber, column) {
  const all = turns.get();
  const { model, system, sampling } = all[turnNumber].replies[column];
  const earlier = all.slice(0, turnNumber).flatMap((turn) => {
    const { text } = turn.replies[column] ?? turn.replies[0];
    const exchange = [
      { role: "user", content: contentOf(turn) },
      { role: "assistant", content: text },
    ];
    return text ? exchange : [];
  });
  const opening = system.trim() ? [{ role: "system", content: system }] : [];
  return {
    model,
    messages: [...opening, ...earlier, { role: "user", content: contentOf(all[turnNumber]) }],
    ...sampling,
  };
}

function blankReply(model) {
  const { system, sampling } = setup.get();
  return { model, system, sampling, text: "", reasoning: "", isOpen: true };
}

export function send(text, images) {
  const replies = setup.get().models.map(blankReply);
  turns.set([...turns.get().slice(1 - MOST_TURNS), { text, images, replies }]);
  for (const column of replies.keys()) answer(turns.get().length - 1, column, {});
}

export function regenerate(turnNumber, column) {
  const { replies } = turns.get()[turnNumber];
  replies[column] = blankReply(setup.get().models[column] ?? replies[column].model);
  answer(turnNumber, column, { "cache-control": "no-cache" });
}

export function stop() {
  for (const control of underWay.values()) control.abort();
}

async function answer(turnNumber, column, headers) {
  const reply = turns.get()[turnNumber].replies[column];
  const body = { ...requestFor(turnNumber, column), stream: true, stream_options: { include_usage: true } };
  const [control, began] = [new AbortController(), performance.now()];
  const elapsed = () => (performance.now() - began) / 1000;
  const show = (keep) => turns.set([...turns.get()], { keep });
  let [isWhole, frame] = [false, 0];
  function onOpen(given) {
    const [answeredBy, cache, id] = ["x-hobgate-model", "x-hobgate-cache", "x-request-id"].map((name) =>
      given.get(name),
    );
    Object.assign(reply, { answeredBy: decodeURIComponent(answeredBy), cache, id, firstToken: elapsed() });
    reply.hidden = parseHiddenHeader(given.get("x-hobgate-hidden"));
  }
  function onEvent(chunk) {
    isWhole ||= chunk === null;
    if (chunk?.error) throw new Error(chunk.error.message);
    const { delta, finish_reason } = chunk?.choices?.[0] ?? {};
    reply.text += delta?.content ?? delta?.refusal ?? "";
    reply.reasoning += delta?.reasoning_content ?? "";
    reply.usage = chunk?.usage ?? reply.usage;
    if (finish_reason === "length") reply.note = "Cut off at the token limit";
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => show(false));
  }
  underWay.set(reply, control);
  show(false);
  try {
    await stream("/v1/chat/completions", { body, headers, signal: control.signal }, onEvent, onOpen);
    if (!isWhole) throw new Error("The reply broke off.");
  } catch (error) {
    Object.assign(reply, control.signal.aborted ? { note: "Stopped" } : { error: { message: error.message } });
  }
  underWay.delete(reply);
  Object.assign(reply, { isOpen: false, seconds: elapsed() });
  show(true);
  if (!isWhole) return;
  reply.cost = (await get(at`/usage/requests?id=${reply.id}`).catch(() => null))?.data[0]?.cost;
  show(true);
}
