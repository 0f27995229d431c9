"""Which agent is tested on which protocol. `python -m tests.agents.matrix` writes that table into the docs."""

import re

from gateway.cli.launch.agents import AGENTS
from tests.support.needs import ROOT

PAGE = ROOT / "docs" / "clients.md"
PROTOCOLS = {
    "chat_completions": "Chat Completions",
    "responses": "Responses",
    "messages": "Anthropic",
    "generate_content": "Gemini",
    "converse": "Bedrock",
    "ollama_native": "Ollama",
}
# The last three agents take several seconds to start, so each gets half of the protocols.
TESTED = {
    "claude": list(PROTOCOLS),
    "codex": list(PROTOCOLS),
    "opencode": ["responses", "messages", "generate_content"],
    "gemini": ["chat_completions", "messages", "generate_content"],
    "aider": ["chat_completions", "converse", "ollama_native"],
}
_TABLE = re.compile(r"(?<=<!-- agents -->\n).*(?=<!-- /agents -->)", re.DOTALL)


def updated_page():
    script = (ROOT / ".ci" / "install-agents").read_text("utf-8")
    rows = [["Agent", "Its prompt, in tokens", *PROTOCOLS.values()], ["---"] * (2 + len(PROTOCOLS))]
    for name, agent in AGENTS.items():
        variable = agent.title.upper().replace(" ", "_")
        version = re.search(rf"^{variable}=(\S+)", script, re.MULTILINE)[1]
        marks = ["✓" if protocol in TESTED[name] else "not run" for protocol in PROTOCOLS]
        rows.append([f"{agent.title} {version}", f"{agent.prompt_tokens:,}", *marks])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return _TABLE.sub(table, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
