import { html, useLayoutEffect, useRef } from "../core/view.js";
import hljs from "../vendor/highlight.js";
import { Marked } from "../vendor/marked.js";
import purify from "../vendor/purify.js";

const LONGEST_PARSED = 200_000;
const LONGEST_HIGHLIGHTED = 20_000;
const ALLOWED = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["align", "class", "href", "start", "title"],
  ADD_URI_SAFE_ATTR: ["align", "start"],
  ALLOWED_URI_REGEXP: /^(https?|mailto):/i,
  RETURN_DOM_FRAGMENT: true,
};

const escaped = (text) => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

// HTML stays text, and an image becomes a link, which fetches nothing until it is followed.
const marked = new Marked({
  breaks: true,
  renderer: {
    html: ({ text, block }) => (block ? `<p>${escaped(text)}</p>` : escaped(text)),
    text: (token) => (token.escaped ? escaped(token.text) : false),
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    link({ href, tokens }) {
      if (ALLOWED.ALLOWED_URI_REGEXP.test(href)) return false;
      return `<a title="${escaped(href)}">${this.parser.parseInline(tokens)}</a>`;
    },
    image: ({ href, text }) =>
      `<a class="image" href="${escaped(href)}" title="${escaped(href)}">Image: ${escaped(text || href)}</a>`,
    code({ text, lang }) {
      const language = lang?.split(/\s/)[0];
      const isKnown = language && hljs.getLanguage(language) && text.length <= LONGEST_HIGHLIGHTED;
      return `<pre><code>${isKnown ? hljs.highlight(text, { language }).value : escaped(text)}</code></pre>`;
    },
  },
});

function rendered(text) {
  try {
    if (text.length <= LONGEST_PARSED) return purify.sanitize(marked.parse(text), ALLOWED);
  } catch {
    // It is nested too deeply to parse.
  }
  return new Text(text);
}

/** `replaceLink({address, label, isImage})` gives the node that stands for a link or an image that is not on the web. */
export function Markdown({ text, replaceLink }) {
  const box = useRef();
  useLayoutEffect(() => {
    box.current.replaceChildren(rendered(text));
    for (const link of box.current.querySelectorAll("a")) {
      const isImage = link.className === "image";
      const label = isImage ? link.textContent.replace("Image: ", "") : link.textContent;
      if (replaceLink && !link.href) link.replaceWith(replaceLink({ address: link.title, label, isImage }));
      else Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
    }
    for (const block of box.current.querySelectorAll("pre")) {
      const onclick = () => navigator.clipboard?.writeText(block.firstChild.textContent);
      block.tabIndex = 0; // A keyboard can then scroll a long line.
      block.append(Object.assign(document.createElement("button"), { type: "button", textContent: "Copy", onclick }));
    }
  }, [text]);
  return html`<div class="markdown" ref=${box}></div>`;
}
