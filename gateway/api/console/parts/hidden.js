import { count } from "../core/format.js";

/** The server lists the kinds of hidden values in this order. */
const KINDS = ["secrets", "email", "phone", "card", "iban", "ssn", "ip", "name", "terms"];

/** Writes counts by kind as "secrets 2, email 1", with no line break inside a pair. No counts give an empty text. */
export const listByKind = (counts) =>
  Object.keys(counts)
    .sort((a, b) => KINDS.indexOf(a) - KINDS.indexOf(b))
    .map((kind) => `${kind}\u00a0${count(counts[kind])}`)
    .join(", ");

/** Reads the header `x-hobgate-hidden`, such as "secrets=2,email=1", which is null if nothing was hidden. */
export function parseHiddenHeader(header) {
  const pairs = [...(header ?? "").matchAll(/(\w+)=(\d+)/g)];
  return Object.fromEntries(pairs.map(([, kind, number]) => [kind, Number(number)]));
}
