"""This example streams a tool loop with the anthropic SDK."""

from anthropic import Anthropic

client = Anthropic(base_url="http://127.0.0.1:8484", api_key="unused")
city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
tools = [{"name": "get_weather", "description": "Get the weather in a city.", "input_schema": city}]

messages = [{"role": "user", "content": "What is the weather in Paris?"}]
request = {"model": "default", "max_tokens": 200, "messages": messages, "tools": tools}
with client.messages.stream(**request, tool_choice={"type": "any"}) as stream:
    first = stream.get_final_message()
results = [
    {"type": "tool_result", "tool_use_id": call.id, "content": f"Sunny in {call.input['city']}"}
    for call in first.content
    if call.type == "tool_use"
]
messages += [{"role": "assistant", "content": first.content}, {"role": "user", "content": results}]
with client.messages.stream(**request) as stream:
    for text in stream.text_stream:
        print(text, end="")
