import { apiKey } from "../../core/api.js";

// Neither holds the key. The body goes by standard input, since images are too long for an argument.
export function asCurl(body) {
  const key = apiKey.get() ? ' -H "Authorization: Bearer $HOBGATE_API_KEY"' : "";
  const command = `curl ${location.origin}/v1/chat/completions -H "Content-Type: application/json"${key} -d @-`;
  return `${command} <<'JSON'\n${JSON.stringify(body, null, 2)}\nJSON\n`;
}

// The body has only strings and numbers, which Python writes as JSON does.
export function asPython(body) {
  const fields = Object.entries(body).map(
    ([name, value]) => `    ${name}=${JSON.stringify(value, null, 4).replaceAll("\n", "\n    ")},`,
  );
  return `import os

from openai import OpenAI

client = OpenAI(base_url="${location.origin}/v1", api_key=os.environ.get("HOBGATE_API_KEY", "unused"))
reply = client.chat.completions.create(
${fields.join("\n")}
)
print(reply.choices[0].message.content)
`;
}
