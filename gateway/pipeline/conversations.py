"""This module remembers which target and key served each turn of a conversation, so that the next turn follows it.

Clients send no id for a conversation. A request continues one if its history holds an earlier request and that
request's reply, so each turn is stored under digests of both. A request with no such history is free to go anywhere,
even if it shares its system prompt or its examples with others.
"""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from adapters.events import Event, TextDelta, ToolCallDelta, ToolCallStart
from adapters.request import AssistantMessage, ChatRequest, Message, SystemMessage, ToolMessage, UserMessage
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

FORMAT = 1
"""This version number is part of every key. In this format, an entry is an endpoint's name, a newline and a target."""
MAX_STORE_BYTES = 50_000_000
MAX_AGE_SECONDS = 24 * 3600
STORE_SPEC = StoreSpec("conversation store", "cache/conversations", MAX_STORE_BYTES, MAX_AGE_SECONDS)
MAX_SAMPLE_CHARACTERS = 1024
"""Only this much of each end of a message is hashed, so a long history costs no more than a short one."""
MAX_EARLIER_TURNS = 3
MIN_UNIQUE_ID_CHARACTERS = 16
MIN_UNIQUE_TEXT_CHARACTERS = 200


class Placement(NamedTuple):
    """A placement names the target that served a turn, and its endpoint if the provider has several."""

    target: str
    endpoint: str


class ReplyOpening:
    """This class collects the beginning of a reply's text and of its first tool call, which identify the reply."""

    def __init__(self) -> None:
        self.call_id = ""
        self._text = ""
        self._call = ""

    @classmethod
    def of(cls, messages: list[AssistantMessage]) -> "ReplyOpening":
        """Return the opening of a reply that a client has sent back, perhaps as several messages."""
        opening = cls()
        for message in messages:
            opening._text += message.text[:MAX_SAMPLE_CHARACTERS]
            if message.tool_calls and not opening._call:
                call = message.tool_calls[0]
                opening.call_id = call.id
                opening._call = call.name + call.arguments[:MAX_SAMPLE_CHARACTERS]
        return opening

    def add(self, event: Event) -> None:
        """Take in the next event of a reply that is on its way to the client."""
        if type(event) is TextDelta:
            if len(self._text) < MAX_SAMPLE_CHARACTERS and event.choice == 0:
                self._text += event.text[:MAX_SAMPLE_CHARACTERS]
        elif type(event) is ToolCallStart:
            if event.index == 0 and event.choice == 0:
                self.call_id = event.id
                self._call = event.name
        elif type(event) is ToolCallDelta and event.index == 0 and event.choice == 0:
            self._call = (self._call + event.arguments)[:MAX_SAMPLE_CHARACTERS]

    @property
    def content(self) -> str:
        """Return what the reply says, without its white space, since clients trim texts and rewrite JSON."""
        return _without_spaces(self._text) + _without_spaces(self._call)


class Conversation:
    """This class computes the store's keys for the turns of one request.

    A turn is given by its number of inputs, which are the messages of users and tools that came before its reply.
    """

    def __init__(self, request: ChatRequest) -> None:
        messages = request.messages
        self._messages = messages
        self._inputs = [index for index, message in enumerate(messages) if type(message) in (UserMessage, ToolMessage)]
        self._scope = f"{FORMAT}\0{request.options.caller}\0{request.model}"
        has_system_prompt = bool(messages) and type(messages[0]) is SystemMessage
        self._system_prompt = _sample(messages[0]) if has_system_prompt else ""
        self._first_input = _sample(messages[self._inputs[0]]) if self._inputs else ""
        self.request_key = self._key_for_request(len(self._inputs))
        """The request's own turn is stored under this key, whatever becomes of its reply."""

    def keys_for_reply(self, reply: ReplyOpening) -> list[str]:
        """Return the further keys of the request's own turn, which tell it from other turns with the same request."""
        return [*_exact_keys(self.request_key, reply), self._key_for_reply_alone(len(self._inputs), reply)]

    def keys_of_earlier_turns(self) -> Iterator[str]:
        """Yield the keys under which the conversation may be stored, the surest first. A first turn has none."""
        has_history = False
        for count, (turn, messages) in enumerate(self._replies_from_last(), start=1):
            has_history = True
            reply = ReplyOpening.of(messages)
            request_key = self._key_for_request(turn)
            yield from _exact_keys(request_key, reply)
            yield request_key  # The client may have changed the reply.
            yield self._key_for_reply_alone(turn, reply)  # It may have changed its own messages, or dropped old ones.
            if count == MAX_EARLIER_TURNS:
                break
        if has_history:
            yield self.request_key  # The same turn may have been asked before.

    def _replies_from_last(self) -> Iterator[tuple[int, list[AssistantMessage]]]:
        """Yield each earlier turn with the messages of its reply. A prefilled reply at the end is no turn."""
        for turn in range(len(self._inputs) - 1, 0, -1):
            between = self._messages[self._inputs[turn - 1] + 1 : self._inputs[turn]]
            replies = [message for message in between if isinstance(message, AssistantMessage)]
            if replies:
                yield turn, replies

    def _key_for_request(self, turn: int) -> str:
        last_input = _sample(self._messages[self._inputs[turn - 1]]) if turn else ""
        return _digest(self._scope, "request", self._system_prompt, self._first_input, str(turn), last_input)

    def _key_for_reply_alone(self, turn: int, reply: ReplyOpening) -> str:
        if len(reply.call_id) >= MIN_UNIQUE_ID_CHARACTERS:
            return _digest(self._scope, "call", reply.call_id)
        content = reply.content
        if len(content) >= MIN_UNIQUE_TEXT_CHARACTERS:
            return _digest(self._scope, "reply", content)
        # A short reply such as "Yes" is common to many conversations, and to the examples in a prompt.
        return _digest(self._scope, "short reply", self._first_input, str(turn), content)


class Placements:
    """This class keeps the turns' placements in a store that all workers share, and that outlasts a restart."""

    def __init__(self, store: ExpiringStore, *, is_shared: bool) -> None:
        """`is_shared` says that a conversation's next turn may reach another process."""
        self._store = store
        self._is_shared = is_shared
        self._is_open = False

    async def find(self, conversation: Conversation) -> Placement | None:
        """Return where the conversation's last known turn was served."""
        for key in conversation.keys_of_earlier_turns():
            placement = await self.get(key)
            if placement:
                return placement
        return None

    async def get(self, key: str) -> Placement | None:
        if not self._is_open:  # A server with no pools never opens the store.
            await self._store.open()
            self._is_open = True
        entry = await self._store.get(key)
        if not entry:
            return None
        endpoint, _, target = entry.decode(errors="replace").partition("\n")
        return Placement(target, endpoint)

    def put(self, keys: list[str], placement: Placement) -> None:
        entry = f"{placement.endpoint}\n{placement.target}".encode(errors="replace")
        for key in keys:
            self._store.put(key, entry)

    async def publish(self) -> None:
        """Wait until other processes can read what was put."""
        if self._is_shared:
            await self._store.flush()


def _exact_keys(request_key: str, reply: ReplyOpening) -> list[str]:
    """Return the keys of a request with its reply. Some clients drop the ids of calls, so one key has none."""
    by_content = _digest(request_key, "content", reply.content)
    if reply.call_id:
        return [_digest(request_key, "call", reply.call_id, reply.content), by_content]
    return [by_content]


def _sample(message: Message) -> str:
    text = message.text
    if len(text) <= 2 * MAX_SAMPLE_CHARACTERS:
        return text
    return f"{text[:MAX_SAMPLE_CHARACTERS]}{len(text)}{text[-MAX_SAMPLE_CHARACTERS:]}"


def _without_spaces(text: str) -> str:
    """Return the first characters of the text that are not white space.

    Half a sample is kept, so that two copies of a long text agree although their white space moved the cut.
    """
    return "".join(text[:MAX_SAMPLE_CHARACTERS].split())[: MAX_SAMPLE_CHARACTERS // 2]


def _digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=16).hexdigest()
