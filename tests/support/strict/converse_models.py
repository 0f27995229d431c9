"""What each family of models on Bedrock refuses in a Converse request.

Each pattern is searched for in the model's id. The source is pydantic-ai 2.84, `providers/bedrock.py`, unless a comment
gives another. An id that names no family, such as an ARN, is held to none of these.
"""

import re

OTHERS = r"amazon\.|meta\.|mistral\.|cohere\.|ai21\.|writer\.|deepseek\.|qwen\.|openai\.|xai\.|moonshot|zai\.|google\."
MISTRAL_3 = r"mistral-large-3|ministral-3"
RESULTS_ALONE = rf"meta\.|writer\.|mistral\.(?!{MISTRAL_3})"

REFUSING_MODELS = {
    "temperature": r"openai\.gpt-[5-9]|xai\.",
    "topP": r"openai\.gpt-[5-9]|xai\.",
    "stopSequences": (
        r"openai\.|xai\.|moonshot|qwen\.|zai\.|google\.|minimax\.|nvidia\.|deepseek\.v3\.2|palmyra-vision"
        rf"|devstral|magistral|voxtral|{MISTRAL_3}"
    ),
    "toolChoice": r"meta\.|cohere\.|ai21\.|writer\.|deepseek\.",
    "outputConfig": r"nova|titan|meta\.|cohere\.|ai21\.|writer\.|xai\.grok-4\.6|claude-opus-4-1|claude-fable-5",
    "strict": r"nova|meta\.|cohere\.|ai21\.|writer\.|claude-opus-4-1|claude-fable-5",
    "status": r"writer\.",
    "toolResult.image": r"mistral\.|qwen\.|moonshot|openai\.",
    "toolResult.document": r"nova|qwen\.|moonshot|openai\.",
    "text beside toolResult": RESULTS_ALONE,
    "image beside toolResult": RESULTS_ALONE,
    "document beside toolResult": rf"{RESULTS_ALONE}|mistral\.|claude",
    "leading assistant turn": rf"amazon\.|meta\.|cohere\.|ai21\.|writer\.|mistral\.(?!{MISTRAL_3})",
    "reasoningContent.signature": OTHERS,
    "top_k": r"nova|meta\.|deepseek\.|ai21\.|openai\.gpt-[5-9]|xai\.",
    "thinking": OTHERS,
    # https://github.com/BerriAI/litellm/pull/17467
    "anthropic_beta": OTHERS,
    # https://docs.aws.amazon.com/bedrock/latest/userguide/prompt-caching.html
    "cachePoint": r"meta\.|mistral\.|cohere\.|ai21\.|writer\.|deepseek\.|qwen\.|gpt-oss|claude-3-(haiku|sonnet|opus)",
    "cachePoint.ttl": rf"{OTHERS}|claude-3|claude-(sonnet|opus)-4-[012]",
    # https://docs.aws.amazon.com/bedrock/latest/userguide/conversation-inference-supported-models-features.html
    "system": r"titan|mistral-7b|mixtral",
    "toolConfig": r"titan|mistral-7b|mixtral|llama3-(8|70)b|llama3-2-[13]b|deepseek\.r1",
    "document": r"nova-micro|titan-text-premier|jamba-instruct|qwen\.|openai\.gpt-[5-9]",
    "image": r"nova-micro|titan|cohere\.|ai21\.|deepseek\.|gpt-oss",
}

# https://docs.aws.amazon.com/bedrock/latest/userguide/model-parameters.html
MAX_OUTPUT_TOKENS = {r"nova-(micro|lite|pro)": 10_000, r"meta\.": 8192, r"cohere\.|ai21\.": 4096}

EFFORTS = {
    r"gpt-oss": ("low", "medium", "high"),
    r"xai\.": ("low", "medium", "high", "xhigh"),
    r"gpt-6(-astra|\.1-sol|\.2-)": ("low", "medium", "high", "xhigh", "max"),
    r"openai\.gpt-[5-9]": ("none", "low", "medium", "high", "xhigh", "max"),
    r"qwen\.": ("none", "low", "medium", "high"),
    r"glm-5\.3": ("low", "medium", "high", "xhigh", "max"),
}

# https://github.com/BerriAI/litellm/pull/19877 lists AWS's flags.
# https://github.com/vercel/ai/pull/20728 adds the last.
BETAS = (
    *("computer-use-2024-10-22", "computer-use-2025-01-24", "token-efficient-tools-2025-02-19"),
    *("interleaved-thinking-2025-05-14", "output-128k-2025-02-19", "dev-full-thinking-2025-05-14"),
    *("context-1m-2025-08-07", "context-management-2025-06-27", "effort-2025-11-24"),
    *("tool-search-tool-2025-10-19", "tool-examples-2025-10-29", "thinking-binding-controls-2026-08-01"),
)


def refuses(model_id, feature):
    return feature in REFUSING_MODELS and re.search(REFUSING_MODELS[feature], model_id) is not None


def look_up(table, model_id):
    """Return the value of the first pattern that the id matches, or None."""
    return next((value for pattern, value in table.items() if re.search(pattern, model_id)), None)
