import { useEffect, useReducer } from "../vendor/hooks.js";
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { useEffect, useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
export const html = htm.bind(h);

/** A value that outlives the page that shows it. With a `name` it is kept in `storage`, while there is room. */
export function shared(initial, name = null, storage = sessionStorage) {
  const listeners = new Set();
  let value = initial;
  try {
    value = (name && JSON.parse(storage.getItem(name))) ?? initial;
  } catch {
    storage.removeItem(name);
  }
  return {
    get: () => value,
    set(next, { keep = true } = {}) {
      value = next;
      for (const listener of listeners) listener();
      try {
        if (name && keep) storage.setItem(name, JSON.stringify(value));
      } catch {
        storage.removeItem(name);
      }
    },
    use() {
      const [, redraw] = useReducer((count) => count + 1, 0);
      const drawn = value;
      useEffect(() => {
        listeners.add(redraw);
        if (drawn !== value) redraw();
        return () => listeners.delete(redraw);
      }, []);
      return value;
    },
  };
}

/** The parts of the address after `#/`. */
export const address = shared([]);

function readAddress() {
  try {
    address.set(location.hash.split("/").slice(1).map(decodeURIComponent));
  } catch {
    address.set(["unknown"]);
  }
}
addEventListener("hashchange", readAddress);
readAddress();

export const linkTo = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
export const go = (...parts) => location.assign(linkTo(...parts));
