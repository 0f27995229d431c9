import { literal, SHELLS } from "./quote.js";

const QUESTION = "Name three colours.";
const MESSAGES = `[{"role": "user", "content": "${QUESTION}"}]`;

/** `write` is given Python's expressions for the addresses, the model and the key. */
const python =
  (packages, write) =>
  ({ url, model, needsKey }) => {
    const key = needsKey ? 'os.environ["HOBGATE_API_KEY"]' : '"unused"';
    const code = write({ root: literal(url), base: literal(`${url}/v1`), model: literal(model), key });
    return [
      { text: "Install the package.", code: `pip install ${packages}` },
      { text: "Run this with Python.", code: needsKey ? `import os\n\n${code}` : code },
    ];
  };

/** `write` is given JavaScript's expressions for the addresses, the model and the key. */
const javascript =
  (packages, write) =>
  ({ url, model, needsKey }) => {
    const key = needsKey ? "process.env.HOBGATE_API_KEY" : '"unused"';
    const code = write({ root: literal(url), base: literal(`${url}/v1`), model: literal(model), key });
    return [
      { text: "Install the package.", code: `npm install ${packages}` },
      { text: "Save this as `ask.mjs`, and run `node ask.mjs`.", code },
    ];
  };

function http({ url, model, needsKey, shell }) {
  const address = shell.quote(`${url}/v1/chat/completions`);
  const body = shell.quote(`{"model": ${literal(model)}, "messages": ${MESSAGES}}`);
  if (shell === SHELLS.powershell) {
    const lines = [`Invoke-RestMethod -Method Post -Uri ${address}`, "-ContentType 'application/json; charset=utf-8'"];
    if (needsKey) lines.push('-Headers @{Authorization = "Bearer $env:HOBGATE_API_KEY"}');
    lines.push(`-Body ${body} | ConvertTo-Json -Depth 10`);
    return [{ text: "Run this in PowerShell, which has its own command for HTTP.", code: lines.join(" `\n  ") }];
  }
  const lines = [`curl ${address}`, '-H "Content-Type: application/json"'];
  if (needsKey) lines.push('-H "Authorization: Bearer $HOBGATE_API_KEY"');
  lines.push(`-d ${body}`);
  return [{ text: "Run this in a terminal.", code: lines.join(" \\\n  ") }];
}

const openai = ({ base, model, key }) => `from openai import OpenAI

client = OpenAI(base_url=${base}, api_key=${key})
reply = client.chat.completions.create(
    model=${model},
    messages=${MESSAGES},
)
print(reply.choices[0].message.content)`;

const anthropic = ({ root, model, key }) => `from anthropic import Anthropic

client = Anthropic(base_url=${root}, api_key=${key})
reply = client.messages.create(
    model=${model},
    max_tokens=1024,
    messages=${MESSAGES},
)
print("".join(block.text for block in reply.content if block.type == "text"))`;

const genai = ({ root, model, key }) => `from google import genai

client = genai.Client(api_key=${key}, http_options={"base_url": ${root}})
reply = client.models.generate_content(model=${model}, contents="${QUESTION}")
print(reply.text)`;

function genaiSteps(target) {
  // The SDK puts the model's name in a path, and refuses or misreads these characters there.
  if (/[ %#?&\\{}]|\.\./.test(target.model)) {
    return [{ text: "This SDK cannot send this model's name. Give the model an alias, and choose that." }];
  }
  return python("google-genai", genai)(target);
}

const ollama = ({ root, model, key }) => `from ollama import Client

client = Client(${root}, headers={"authorization": "Bearer " + ${key}})
reply = client.chat(${model}, ${MESSAGES})
print(reply.message.content)`;

const langchain = ({ base, model, key }) => `from langchain_openai import ChatOpenAI

model = ChatOpenAI(base_url=${base}, api_key=${key}, model=${model})
print(model.invoke("${QUESTION}").text)`;

const pydanticAi = ({ base, model, key }) => `from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

provider = OpenAIProvider(base_url=${base}, api_key=${key})
agent = Agent(OpenAIResponsesModel(${model}, provider=provider))
print(agent.run_sync("${QUESTION}").output)`;

const openaiAgents = ({
  base,
  model,
  key,
}) => `from agents import Agent, OpenAIResponsesModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI

set_tracing_disabled(True)  # Tracing would send every run to OpenAI.
client = AsyncOpenAI(base_url=${base}, api_key=${key})
agent = Agent(name="Assistant", model=OpenAIResponsesModel(${model}, client))
print(Runner.run_sync(agent, "${QUESTION}").final_output)`;

const openaiForNode = ({ base, model, key }) => `import OpenAI from "openai";

const client = new OpenAI({ baseURL: ${base}, apiKey: ${key} });
const reply = await client.chat.completions.create({
  model: ${model},
  messages: [{ role: "user", content: "${QUESTION}" }],
});
console.log(reply.choices[0].message.content);`;

const anthropicForNode = ({ root, model, key }) => `import Anthropic from "@anthropic-ai/sdk";

const client = new Anthropic({ baseURL: ${root}, apiKey: ${key} });
const reply = await client.messages.create({
  model: ${model},
  max_tokens: 1024,
  messages: [{ role: "user", content: "${QUESTION}" }],
});
console.log(reply.content.map((block) => block.text ?? "").join(""));`;

export const SDKS = {
  curl: http,
  "OpenAI for Python": python("openai", openai),
  "Anthropic for Python": python("anthropic", anthropic),
  "Gemini for Python": genaiSteps,
  "Ollama for Python": python("ollama", ollama),
  LangChain: python("langchain-openai", langchain),
  "Pydantic AI": python('"pydantic-ai-slim[openai]"', pydanticAi),
  "OpenAI Agents SDK": python("openai-agents", openaiAgents),
  "OpenAI for JavaScript": javascript("openai", openaiForNode),
  "Anthropic for JavaScript": javascript("@anthropic-ai/sdk", anthropicForNode),
};
