"""The rules that real providers hold a chat request to. `FakeProvider` applies them before it gives any reply.

Each protocol has a module with three functions. `serves(asked)` says whether the request's path is that protocol's.
`check(asked)` raises `Refusal` if the vendor would refuse the request. `refusal_reply(message)` is the vendor's 400.

Every rule names its source. The rules are written from those sources and never from Hobgate's profiles, so nothing here
imports Hobgate.
"""
