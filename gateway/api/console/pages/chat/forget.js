import { apiKey } from "../../core/api.js";
import { address, linkTo } from "../../core/view.js";
import { stop } from "./conversation.js";
import { listUnsaved, save } from "./saving.js";
import { followKey, openChats } from "./session.js";
import { hasOldChat, removeOldChat, takeOverOldChat } from "./takeover.js";

/** Saves the key's chats, and then leaves nothing of them, or of the key, in this tab. */
export async function forgetKey() {
  for (const chat of openChats.values()) stop(chat);
  if (hasOldChat()) await takeOverOldChat().catch(() => {});
  await Promise.all([...openChats.values()].map(save));
  const wouldLoseWork = hasOldChat() || listUnsaved().some((chat) => chat.saveError);
  if (wouldLoseWork && !confirm("A chat could not be saved. Forget the key, and lose what is not saved?")) return;
  removeOldChat();
  apiKey.set("");
  followKey();
  if (address.get()[0] === "chat") location.replace(linkTo("chat"));
}
