"""This benchmark measures what a gateway costs, beside its peers. docs/benchmarks.md has the figures.

Each gateway runs in turn, with one worker, in front of a mock provider on loopback. The client keeps 32 connections
busy, or one for large requests, and checks every reply. A reply has 583 bytes, and a stream 200 chunks 5 ms apart.
Hobgate runs with a key, the gate, accounting and metrics, and with its cache off unless the row says otherwise. Each
peer has an environment of its own and no cache. LiteLLM checks a key, and TensorZero checks none and records nothing.

An agent's turn has 200 KB of history in 200 messages and 40 tools, and its reply streams 50 chunks. It is sent as
Messages, or to TensorZero as Chat Completions. Remembering earlier turns would save most of its cost, but would keep
prompts in memory after their requests have ended.

The published figures are from `--rounds 3 --seconds 2.5 --requests 50000`. The aims that they meet are a chunk within
1.25 times TensorZero's, an agent's turn under TensorZero's, and requests to Anthropic and Gemini at 25 and 10 times
less than LiteLLM's.
"""
