"""This example streams an answer with the google-genai SDK."""

from google import genai

client = genai.Client(api_key="unused", http_options={"base_url": "http://127.0.0.1:8484"})
for chunk in client.models.generate_content_stream(model="default", contents="What is the capital of France?"):
    print(chunk.text, end="")
