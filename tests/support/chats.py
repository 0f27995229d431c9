"""These functions write chats through `/chats`."""


def turn_of(text, answer, images=()):
    return {"text": text, "images": list(images), "replies": [{"column": "first", "model": "lab:m", "text": answer}]}


def save_chat(client, chat_id, revision="r1", replaces=("",), **content):
    return client.put(f"/chats/{chat_id}", json={"content": content, "revision": revision, "replaces": list(replaces)})


def add_image(client, data):
    return client.post("/chats/images", content=data, headers={"content-type": "image/png"}).json()["id"]
