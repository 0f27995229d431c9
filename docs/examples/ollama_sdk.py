"""This example streams an answer with Ollama's SDK."""

from ollama import Client

client = Client("http://127.0.0.1:8484")  # With a key, add headers={"authorization": "Bearer KEY"}.
for part in client.chat("default", [{"role": "user", "content": "What is the capital of France?"}], stream=True):
    print(part.message.content, end="")
