const NONE = "–";
const known = (write) => (value) => (value === null || value === undefined ? NONE : write(value));

export const count = known((value) => value.toLocaleString("en"));
export const tenths = known((value) => value.toFixed(1));
export const percent = known((share) => `${(100 * share).toFixed(1)}%`);
export const seconds = known((value) => (value < 1 ? `${Math.round(value * 1000)} ms` : `${value.toFixed(1)} s`));
export const megabytes = known((value) => (value < 1000 ? `${value} MB` : `${(value / 1000).toFixed(1)} GB`));
export const dollars = known((value) => `$${value === 0 ? 0 : value < 0.1 ? +value.toPrecision(2) : value.toFixed(2)}`);
export const range = (ends, write) => (ends ? `${write(ends[0])} to ${write(ends[1])}` : NONE);
export const words = (name) => name.replaceAll("_", " ");
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

export const moment = known((time) => {
  const date = new Date(time * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
});
