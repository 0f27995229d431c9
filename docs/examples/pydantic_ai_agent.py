"""This example streams a tool loop with pydantic-ai."""

import asyncio

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

provider = OpenAIProvider(base_url="http://127.0.0.1:8484/v1", api_key="unused")
agent = Agent(OpenAIResponsesModel("default", provider=provider))


@agent.tool_plain
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"Sunny in {city}"


async def main():
    async with agent.run_stream("What is the weather in Paris?") as run:
        async for text in run.stream_text(delta=True):
            print(text, end="")


asyncio.run(main())
