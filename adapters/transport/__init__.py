"""This package carries HTTP to providers. It holds the clients, the framing of streams, and the mapping of failures.

Our own client serves the busiest protocols, since general clients cost much more for each request and httpx's pool
collapses at a thousand connections. It speaks only HTTP/1.1 and gets no new features: use aiohttp for SOCKS.

The vendors' SDKs serve Responses, Gemini and Anthropic's list of models, since they follow their vendors' versions and
headers. Commands and the agent use httpx for its plain API. httpx2 is there because the SDKs, MCP and huggingface-hub
are built on it.
"""
