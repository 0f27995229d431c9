"""This example streams a tool loop with LangChain."""

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


@tool
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"Sunny in {city}"


model = ChatOpenAI(base_url="http://127.0.0.1:8484/v1", api_key="unused", model="default").bind_tools([get_weather])
messages = ["What is the weather in Paris?"]
first, *rest = model.stream(messages)
reply = sum(rest, first)
messages += [reply, *map(get_weather.invoke, reply.tool_calls)]
for chunk in model.stream(messages):
    print(chunk.text, end="")
