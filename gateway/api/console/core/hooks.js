import { follow, get, isTemporary, retryDelayMs } from "./api.js";
import { useEffect, useRef, useState } from "./view.js";

const MAX_LOAD_MS = 60_000;

/**
 * `{data, error, reload}` for a GET. Reloads never overlap, and the last good `data` stays through an error.
 * A temporary error is retried, so a page that was opened during an outage loads when the outage ends.
 */
export function useData(path, everyMs = 0) {
  const [state, setState] = useState({});
  const reload = useRef(() => {});
  useEffect(() => {
    if (!path) return;
    let [isGone, isBusy, isStale] = [false, false, false];
    let failures = 0;
    let retryTimer;
    const load = async () => {
      isStale = true;
      while (isStale && !isBusy && !isGone) {
        [isBusy, isStale] = [true, false];
        clearTimeout(retryTimer);
        const next = await get(path, { waitMs: MAX_LOAD_MS }).then(
          (data) => ({ data }),
          (error) => ({ error }),
        );
        if (!isGone) setState((old) => ({ path, data: old.path === path ? old.data : undefined, ...next }));
        failures = next.error ? failures + 1 : 0;
        if (next.error && isTemporary(next.error)) retryTimer = setTimeout(load, retryDelayMs(failures));
        isBusy = false;
      }
    };
    reload.current = load;
    load();
    return () => {
      isGone = true;
    };
  }, [path]);
  useEffect(() => {
    const timer = everyMs && setInterval(() => document.hidden || reload.current(), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return { ...(state.path === path && state), reload: () => reload.current() };
}

export const isOpen = (job) => !["succeeded", "failed", "cancelled"].includes(job.status);

/** `useData` for a job. While it is open, each of its events goes to `onEvent`, and a change reloads it. */
export function useJob(path, onEvent) {
  const job = useData(path);
  const isLive = Boolean(job.data) && isOpen(job.data);
  useEffect(() => {
    if (!isLive) return;
    const control = new AbortController();
    follow(`${path.split("?")[0]}/events`, control.signal, (event) => {
      onEvent?.(event);
      if (event.type !== "text") job.reload();
    });
    return () => control.abort();
  }, [path, isLive]);
  return job;
}

/** `{busy, error, run}` for what a button does. */
export function useAction() {
  const [state, setState] = useState({});
  async function run(work) {
    setState({ busy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error });
    }
  }
  return { ...state, run };
}

/** A submit handler that is given the form's fields, and the form. */
export const submitting = (handle) => (event) => {
  event.preventDefault();
  handle(Object.fromEntries(new FormData(event.target)), event.target);
};
