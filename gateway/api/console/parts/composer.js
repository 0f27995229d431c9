import { submitting } from "../core/hooks.js";
import { html, useLayoutEffect, useRef } from "../core/view.js";

/**
 * A text box that sends on Enter. `onSend` returns whether the text was taken, and only then is the box emptied.
 * A page that keeps the draft itself gives `value` and `onInput`, and empties the box by changing `value`.
 */
export function Composer({ label, placeholder, value, onInput, onSend, onFiles, above, children }) {
  const box = useRef();
  useLayoutEffect(() => box.current.focus({ preventScroll: true }), []);
  function onKeyDown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  function take(event, files) {
    if (!files.length || !onFiles) return;
    event.preventDefault();
    onFiles([...files]);
  }
  const send = submitting(async ({ text }, form) => {
    const isTaken = await onSend(text);
    if (isTaken && !onInput) form.reset();
  });
  return html`<form class="composer" onSubmit=${send} onDrop=${(event) => take(event, event.dataTransfer.files)}>
    ${above}
    <textarea ref=${box} name="text" rows="2" aria-label=${label} placeholder=${placeholder} onKeyDown=${onKeyDown}
      value=${value} onInput=${(event) => onInput?.(event.target.value)}
      onPaste=${(event) => take(event, event.clipboardData.files)}></textarea>
    <div class="row">${children}</div>
  </form>`;
}

/** Stays at its end as it grows, unless the reader has scrolled up. It goes back there when `messages` rises. */
export function Feed({ messages = 0, children }) {
  const [outer, inner] = [useRef(), useRef()];
  const messagesBefore = useRef(messages);
  useLayoutEffect(() => {
    if (messages > messagesBefore.current) outer.current.scrollTop = outer.current.scrollHeight;
    messagesBefore.current = messages;
  }, [messages]);
  useLayoutEffect(() => {
    const feed = outer.current;
    let height = 0;
    const observer = new ResizeObserver(() => {
      if (height - feed.scrollTop - feed.clientHeight < 60) feed.scrollTop = feed.scrollHeight;
      height = feed.scrollHeight;
    });
    observer.observe(inner.current);
    return () => observer.disconnect();
  }, []);
  return html`<div class="feed" ref=${outer}><div ref=${inner}>${children}</div></div>`;
}
