"""A bridge that does what the first message says."""

import json
import os
import sys
import time

from bridges.protocol import Chat, Done, Error, Finish, Ready, Text
from bridges.stdio import Channel

if sys.argv[1:] == ["garble"]:
    print("not JSON", flush=True)
channel = Channel()
if sys.argv[1:] == ["refuse"]:
    channel.send(Error("unavailable_model", "Not on this machine."))
else:
    channel.send(Ready())
cancelled = []
while True:
    command = channel.receive(wait=True)
    if not isinstance(command, Chat):
        cancelled.append(command.id)
        channel.send(Done(command.id))
        continue
    os.write(1, b"a native library's chatter\n")
    channel.send(Text(command.id, json.dumps({"pid": os.getpid(), "cancelled": cancelled, "env": [*os.environ]})))
    match command.messages[0].content:
        case "answer":
            channel.send(Finish(command.id, "stop"))
            channel.send(Done(command.id))
        case "flood":
            for _ in range(20000):
                channel.send(Text(command.id, "x"))
        case "die":
            os._exit(3)
        case "hang":
            time.sleep(300)
