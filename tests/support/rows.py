"""Settings that lead every built-in row to one fake provider."""

KEYS = {
    "OPENAI_API_KEY": "sk-test-openai-key",
    "ANTHROPIC_API_KEY": "sk-test-anthropic-key",
    "GEMINI_API_KEY": "test-gemini-key",
    "AWS_BEDROCK_API_KEY": "test-bedrock-key",
    "XAI_API_KEY": "test-xai-key",
    "DEEPSEEK_API_KEY": "test-deepseek-key",
    "MARITACA_API_KEY": "test-maritaca-key",
    "OPENROUTER_API_KEY": "test-openrouter-key",
    "GROQ_API_KEY": "test-groq-key",
    "MISTRAL_API_KEY": "test-mistral-key",
    "COHERE_API_KEY": "test-cohere-key",
    "JINA_API_KEY": "test-jina-key",
    "VOYAGE_API_KEY": "test-voyage-key",
    "TOGETHER_API_KEY": "test-together-key",
    "LMSTUDIO_API_KEY": "test-lmstudio-key",
    "VLLM_API_KEY": "test-vllm-key",
    "LLAMACPP_API_KEY": "test-llamacpp-key",
    "GITHUB_TOKEN": "test-github-token",
}
WITH_VERSION = ("lab", "openai", "grok", "deepseek", "maritaca", "openrouter", "groq", "mistral", "gh")
RERANKERS = ("jina", "voyage", "together")
WITHOUT_VERSION = ("claude", "gemini", "bedrock")


def every_row(url):
    """The configuration and the variables. `resp:` is a user's own row on the Responses protocol."""
    lines = [
        "[providers]",
        *(f'{prefix} = {{ base_url = "{url}/v1", retries = 0 }}' for prefix in WITH_VERSION),
        *(f'{prefix} = {{ like = "{prefix}", base_url = "{url}/v1", retries = 0 }}' for prefix in RERANKERS),
        f'cohere = {{ like = "cohere", base_url = "{url}/compatibility/v1", retries = 0 }}',
        *(f'{prefix} = {{ base_url = "{url}", retries = 0 }}' for prefix in WITHOUT_VERSION),
        *(f"{prefix}.retries = 0" for prefix in ("ollama", "lmstudio", "vllm", "llamacpp", "aitk")),
        f'resp = {{ protocol = "responses", base_url = "{url}/v1", retries = 0, remote = true }}',
    ]
    env = {
        "PROMPTS_CACHE_ENABLED": "0",
        "AWS_REGION": "us-east-1",
        "OLLAMA_HOST": url,
        **dict.fromkeys(("LMSTUDIO_BASE_URL", "VLLM_BASE_URL", "LLAMACPP_BASE_URL"), f"{url}/v1"),
        **KEYS,
    }
    return "\n".join(lines) + "\n", env
