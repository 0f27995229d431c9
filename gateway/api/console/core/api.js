import { createParser } from "../vendor/events.js";
import { shared } from "./view.js";

const WAIT_MS = 600_000;
const LONGEST_STREAM_MS = 7_200_000;
const RECONNECT_MS = 2000;
const MIN_RETRY_MS = 500;
const MAX_RETRY_MS = 5000;

/** It stays in this tab, and goes when the tab closes. */
export const apiKey = shared("", "key");
export const keyRefusal = shared(null);

/** Throws an error with the server's message and `status`. */
export async function request(path, { method, body, headers, signal, keepalive, waitMs = WAIT_MS } = {}) {
  const key = apiKey.get();
  const isEncoded = body === undefined || body instanceof Blob || body instanceof FormData;
  const response = await fetch(path, {
    method: method ?? (body === undefined ? "GET" : "POST"),
    body: isEncoded ? body : JSON.stringify(body),
    headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers },
    signal: AbortSignal.any([AbortSignal.timeout(waitMs), ...(signal ? [signal] : [])]),
    cache: "no-store",
    keepalive,
  }).catch((error) => {
    throw signal?.aborted ? error : new Error("Hobgate does not answer. Is `hobgate serve` still running?");
  });
  if (response.ok) return response;
  const failure = await response.json().catch(() => null);
  const message = failure?.error?.message ?? `Hobgate answered with the status ${response.status}.`;
  // A provider's own 401 has no challenge.
  if (response.headers.has("www-authenticate") && key === apiKey.get()) {
    keyRefusal.set(message);
    apiKey.set("");
  }
  throw Object.assign(new Error(message), { status: response.status });
}

/** Whether the same request may succeed later. An error with no status is a lost connection. */
export const isTemporary = ({ status }) => status === undefined || status === 429 || status >= 500;

/** How long to wait before the next attempt, after so many failures in a row. */
export const retryDelayMs = (failures) => Math.min(MIN_RETRY_MS * 2 ** (failures - 1), MAX_RETRY_MS);

/** Returns the result of `load(failures)`, which is called again after a temporary error, until `signal` aborts. */
export async function retrying(load, signal) {
  for (let failures = 0; ; failures++) {
    try {
      return await load(failures);
    } catch (error) {
      if (!isTemporary(error)) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, retryDelayMs(failures + 1)));
    signal?.throwIfAborted();
  }
}

export const get = async (path, options) => (await request(path, options)).json();
export const post = (path, body = {}) => get(path, { body });
export const remove = (path) => get(path, { method: "DELETE" });

/** A path in which every value is one segment. */
export const at = (texts, ...values) => String.raw(texts, ...values.map(encodeURIComponent));

/** Calls `onEvent(data, id)` for each server-sent event, and gives the reply's headers to `onOpen`. */
export async function stream(path, options, onEvent, onOpen) {
  const response = await request(path, { ...options, waitMs: LONGEST_STREAM_MS });
  onOpen?.(response.headers);
  const parser = createParser({ onEvent: ({ data, id }) => onEvent(data === "[DONE]" ? null : JSON.parse(data), id) });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) parser.feed(piece.value);
}

/** A job's events, across lost connections, until `signal` is aborted. */
export async function follow(path, signal, onEvent) {
  let last = "0";
  while (!signal.aborted) {
    await stream(path, { signal, headers: { "last-event-id": last } }, (event, id) => {
      last = id ?? last;
      onEvent(event);
    }).catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

/** A link cannot carry the key. The copy has no type, so that a browser never shows it as a page of ours. */
export async function download(path, name) {
  const bytes = await (await request(path)).arrayBuffer();
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const upload = async (file) => (await post(at`/agent/uploads?name=${file.name}`, file)).path;
