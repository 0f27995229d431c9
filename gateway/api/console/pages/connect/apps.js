import { literal } from "./quote.js";

const ASSUMED_CONTEXT_TOKENS = 32_768;

const aboutKey = (needsKey) =>
  needsKey ? "For the API key, give your Hobgate key." : "For the API key, give any text, such as `unused`.";

/** Returns a step that warns of a loopback address, which an app in a container or on another machine cannot reach. */
function aboutLoopback(url) {
  if (!["127.0.0.1", "localhost", "[::1]"].includes(new URL(url).hostname)) return [];
  const text =
    "This address works only on this machine. For an app in a container or elsewhere, set `HOBGATE_API_KEY`, start " +
    "`hobgate serve --host 0.0.0.0`, and give the app an address of this machine that it can reach.";
  return [{ text }];
}

const openaiSettings =
  (text) =>
  ({ url, model, needsKey }) => [
    { text, settings: { "Base URL": `${url}/v1`, Model: model } },
    { text: aboutKey(needsKey) },
    ...aboutLoopback(url),
  ];

const ollamaSettings =
  (text) =>
  ({ url, model, needsKey }) => {
    const steps = [{ text, settings: { URL: url, Model: model } }];
    if (needsKey) steps.push({ text: "This works only if the app can send your Hobgate key, as a bearer token." });
    return [...steps, ...aboutLoopback(url)];
  };

function continueConfig({ url, model, needsKey }) {
  const code = `models:
  - name: Hobgate
    provider: openai
    model: ${literal(model)}
    apiBase: ${literal(`${url}/v1`)}
    apiKey: ${needsKey ? "YOUR_KEY" : "unused"}`;
  const steps = [{ text: "Add this model to `~/.continue/config.yaml`.", code }];
  if (needsKey) steps.push({ text: "Put your Hobgate key in place of `YOUR_KEY`." });
  return steps;
}

function zedSettings({ url, model, contextLength, needsKey }) {
  const models = [{ name: model, max_tokens: contextLength ?? ASSUMED_CONTEXT_TOKENS }];
  const provider = { api_url: `${url}/v1`, available_models: models };
  const code = JSON.stringify({ language_models: { openai_compatible: { Hobgate: provider } } }, null, 2);
  const steps = [
    { text: "Add this to Zed's `settings.json`.", code },
    { text: `Open Hobgate among the providers in Zed's agent settings. ${aboutKey(needsKey)}` },
  ];
  if (!contextLength) steps.push({ text: "Hobgate does not know this model's context length, so check `max_tokens`." });
  return steps;
}

function ollamaCommand({ url, model, needsKey, shell }) {
  if (needsKey) return [{ text: "Ollama's command cannot send a key, so it cannot use this server." }];
  const code = shell.withVariable("OLLAMA_HOST", url, `ollama run ${shell.quote(model)}`);
  return [{ text: "Run this in a terminal. Ollama's own server need not be running.", code }];
}

export const APPS = {
  "Open WebUI": openaiSettings("In the admin settings, under Connections, add an OpenAI connection."),
  Continue: continueConfig,
  Zed: zedSettings,
  "Copilot in VS Code": ollamaSettings("In the chat's list of models, choose Manage Models, and add Ollama."),
  "Home Assistant": ollamaSettings("Add the Ollama integration."),
  "Ollama's command": ollamaCommand,
  "Any app for OpenAI": openaiSettings("Choose the app's OpenAI or OpenAI-compatible provider."),
  "Any app for Ollama": ollamaSettings("Choose the app's Ollama provider."),
};
