"""This example streams a tool loop with the openai SDK, through Responses."""

import json

from openai import OpenAI

client = OpenAI(base_url="http://127.0.0.1:8484/v1", api_key="unused")
city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
tools = [{"type": "function", "name": "get_weather", "description": "Get the weather in a city.", "parameters": city}]

question = "What is the weather in Paris?"
with client.responses.stream(model="default", input=question, tools=tools, tool_choice="required") as stream:
    first = stream.get_final_response()
results = [
    {
        "type": "function_call_output",
        "call_id": call.call_id,
        "output": f"Sunny in {json.loads(call.arguments)['city']}",
    }
    for call in first.output
    if call.type == "function_call"
]
with client.responses.stream(model="default", input=results, tools=tools, previous_response_id=first.id) as stream:
    for event in stream:
        if event.type == "response.output_text.delta":
            print(event.delta, end="")
