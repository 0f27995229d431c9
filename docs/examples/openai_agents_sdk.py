"""This example streams a tool loop with the OpenAI Agents SDK."""

import asyncio

from agents import Agent, OpenAIResponsesModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

# Tracing would send every run to OpenAI, around Hobgate's gate.
set_tracing_disabled(True)


@function_tool
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"Sunny in {city}"


async def main():
    client = AsyncOpenAI(base_url="http://127.0.0.1:8484/v1", api_key="unused")
    agent = Agent(name="Forecaster", model=OpenAIResponsesModel("default", client), tools=[get_weather])
    async for event in Runner.run_streamed(agent, "What is the weather in Paris?").stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
            print(event.data.delta, end="")


asyncio.run(main())
