import { listShown } from "./history.js";
import { loadImage } from "./images.js";
import { listImages } from "./session.js";

const MAX_FILE_NAME_CHARS = 60;
const KEEP_ADDRESS_MS = 60_000;

/** Maps each of the chat's images to its `data:` address. */
async function loadImages(chat) {
  const images = {};
  for (const id of listImages(chat.content)) images[id] = await loadImage(chat, id);
  return images;
}

function writeMarkdown({ title, content }, images) {
  const writeAsked = (heading, message) => [
    heading,
    ...message.images.map((id) => `![Image](${images[id]})`),
    message.text,
  ];
  const blocks = [`# ${title}`];
  if (content.setup.system) blocks.push("## System prompt", content.setup.system);
  for (const turn of content.turns) {
    blocks.push(...writeAsked("## You", turn));
    for (const reply of listShown(turn)) {
      const thinking = reply.reasoning && `Thinking:\n${reply.reasoning}`.replace(/^/gm, "> ");
      blocks.push(`## ${reply.answered_by ?? reply.model}`, thinking, reply.text);
    }
  }
  if (content.draft.text || content.draft.images.length) blocks.push(...writeAsked("## Draft", content.draft));
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

const writeJson = ({ title, content }, images) => JSON.stringify({ title, ...content, images }, null, 2);

/** Downloads the chat as this tab has it, so that one which cannot be saved can still be rescued. */
export async function exportChat(chat, extension) {
  const write = extension === "md" ? writeMarkdown : writeJson;
  const text = write(chat, await loadImages(chat));
  const words = chat.title.match(/[\p{L}\p{N}]+/gu) ?? ["chat"];
  const download = `${words.join("-").slice(0, MAX_FILE_NAME_CHARS)}.${extension}`;
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_ADDRESS_MS);
}
