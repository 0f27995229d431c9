"""Each client's web search becomes the target's own, and the sources come back in the client's dialect."""

import anthropic
import pytest
from google.genai.types import GenerateContentResponse
from openai.types.responses import Response

from tests.contract.wires import generate_content, messages, responses
from tests.support.dialects import claude_sdk
from tests.support.openai_wire import says
from tests.support.provider import sse, whole
from tests.support.sdk import HELLO

CLAUDE = "claude:claude-sonnet-4-6"
GPT = "resp:gpt-5.6"
GEMINI = "gemini:gemini-3-flash-preview"
URL = "https://example.com/tides"
OPENING, CITED = "Olá. ", "High tide is at noon."
SEARCH = {"type": "web_search_20250305", "name": "web_search"}
FORCED = {"type": "tool", "name": "web_search"}
FUNCTION = {"name": "f", "input_schema": {"type": "object"}}
PLACE = {"type": "approximate", "city": "Vigo"}
OWN_TOOLS = {CLAUDE: SEARCH, GPT: {"type": "web_search"}, GEMINI: {"googleSearch": {}}}
each_form = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def claude_searches(stream):
    use = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tides"}}
    page = {"type": "web_search_result", "url": URL, "title": "Tides", "encrypted_content": "e"}
    found = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [page]}
    citation = {"type": "web_search_result_location", "url": URL, "title": "Tides", "encrypted_index": "i"}
    texts = [{"type": "text", "text": OPENING}, {"type": "text", "text": CITED}]
    if not stream:
        return messages.message([use, found, texts[0], texts[1] | {"citations": [citation]}], False)
    blocks = [use | {"input": {}}, found, *texts]
    events = [messages.block_events(index, block) for index, block in enumerate(blocks)]
    for index, delta in [
        (0, {"type": "input_json_delta", "partial_json": '{"query": "tides"}'}),
        (3, {"type": "citations_delta", "citation": citation}),
    ]:
        events[index].insert(1, {"type": "content_block_delta", "index": index, "delta": delta})
    opening = {"type": "message_start", "message": messages.OPENING}
    return sse(opening, *(event for block in events for event in block), {"type": "message_stop"})


def gpt_searches(stream):
    action = {"type": "search", "query": "tides", "sources": [{"type": "url", "url": URL}]}
    call = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": action}
    answer = responses.text_item(OPENING + CITED)
    span = {"start_index": len(OPENING), "end_index": len(OPENING + CITED)}
    answer["content"][0]["annotations"] = [{"type": "url_citation", "url": URL, "title": "Tides", **span}]
    if not stream:
        return responses.response([call, answer], False)
    return sse(
        {"type": "response.output_item.done", "output_index": 0, "item": call},
        *responses.item_events(1, answer),
        {"type": "response.completed", "response": responses.HEAD | {"output": [call, answer]}},
    )


def gemini_searches(stream):
    segment = {"startIndex": len(OPENING.encode()), "endIndex": len((OPENING + CITED).encode())}
    metadata = {
        "webSearchQueries": ["tides"],
        "groundingChunks": [{"web": {"uri": URL, "title": "Tides"}}],
        "groundingSupports": [{"segment": segment, "groundingChunkIndices": [0]}],
    }
    ending = {"finishReason": "STOP", "groundingMetadata": metadata}
    candidate = generate_content.candidate
    if not stream:
        return whole(candidate({"text": OPENING + CITED}, **ending))
    return generate_content.chunks(candidate({"text": OPENING}), candidate({"text": CITED}, **ending))


@pytest.fixture(autouse=True)
def searching_provider(provider):
    def answer(asked):
        for ending, reply in (("/messages", claude_searches), ("/responses", gpt_searches)):
            if asked.path.endswith(ending):
                return reply(asked.json.get("stream"))
        return gemini_searches("stream" in asked.path) if "models/" in asked.path else says("Hi")(asked)

    provider.answer(answer)


def sent_tools(provider):
    return [{name: tool[name] for name in tool.keys() - {"cache_control"}} for tool in provider.sent.get("tools", ())]


def post_messages(gateway, model, *tools, **fields):
    body = {"model": model, "max_tokens": 500, "messages": HELLO, "tools": tools, **fields}
    return gateway.http.post("/v1/messages", json=body)


@each_form
@pytest.mark.parametrize("model", [GPT, GEMINI])
def test_a_messages_client_gets_anthropics_blocks_and_can_send_them_to_claude(gateway, provider, model, stream):
    request = {"model": model, "max_tokens": 500, "messages": HELLO, "tools": [SEARCH], "tool_choice": FORCED}
    if stream:
        with claude_sdk(gateway).messages.stream(**request) as events:
            message = events.get_final_message()
    else:
        message = claude_sdk(gateway).messages.create(**request)
    assert sent_tools(provider) == [OWN_TOOLS[model]]
    anthropic.types.Message.model_validate(message.to_dict())
    blocks = {block.type: block for block in message.content}
    assert blocks["server_tool_use"].input == {"query": "tides"}
    assert [page.url for page in blocks["web_search_tool_result"].content] == [URL]
    assert (blocks["text"].text, blocks["text"].citations[0].title) == (OPENING + CITED, "Tides")
    assert message.usage.server_tool_use.web_search_requests == 1

    history = [*HELLO, {"role": "assistant", "content": message.content}, *HELLO]
    claude_sdk(gateway).messages.create(model=CLAUDE, max_tokens=500, messages=history)
    assert URL.encode() in provider.requests[-1].body and b"encrypted" not in provider.requests[-1].body


@each_form
@pytest.mark.parametrize("model", [CLAUDE, GEMINI])
def test_a_responses_client_gets_a_call_and_annotations(gateway, provider, model, stream):
    request = {"model": model, "input": "Tides?", "tools": [{"type": "web_search"}]}
    if stream:
        with gateway.sdk.responses.stream(**request) as events:
            response = events.get_final_response()
    else:
        response = Response.model_validate(gateway.http.post("/v1/responses", json=request).json())
    assert sent_tools(provider) == [OWN_TOOLS[model]]
    items = {item.type: item for item in response.output}
    action = items["web_search_call"].action
    assert (action.queries, action.sources[0].url, items["web_search_call"].status) == (["tides"], URL, "completed")
    (note,) = items["message"].content[0].annotations
    assert (note.url, response.output_text[note.start_index : note.end_index]) == (URL, CITED)

    gateway.sdk.responses.create(model=GPT, input="More", previous_response_id=response.id)
    assert items["web_search_call"].id.encode() not in provider.requests[-1].body  # OpenAI would not know it.


@each_form
@pytest.mark.parametrize("model", [CLAUDE, GPT, GEMINI])
def test_a_chat_client_gets_annotations(gateway, provider, model, stream):
    request = {"model": model, "messages": HELLO, "web_search_options": {}}
    if stream:
        with gateway.sdk.chat.completions.stream(**request) as events:
            message = events.get_final_completion().choices[0].message
    else:
        message = gateway.sdk.chat.completions.create(**request).choices[0].message
    assert sent_tools(provider) == [OWN_TOOLS[model]]
    (note,) = [annotation.url_citation for annotation in message.annotations]
    assert (note.url, note.title, message.content[note.start_index : note.end_index]) == (URL, "Tides", CITED)


@pytest.mark.parametrize("model", [CLAUDE, GPT])
def test_a_gemini_client_gets_grounding(gateway, provider, model):
    body = {"contents": [{"parts": [{"text": "Tides?"}]}], "tools": [{"googleSearch": {}}]}
    reply = gateway.http.post(f"/v1beta/models/{model}:generateContent", json=body)
    assert sent_tools(provider) == [OWN_TOOLS[model]]
    grounding = GenerateContentResponse.model_validate(reply.json()).candidates[0].grounding_metadata
    assert (grounding.web_search_queries, grounding.grounding_chunks[0].web.uri) == (["tides"], URL)
    segment = grounding.grounding_supports[0].segment
    assert (OPENING + CITED).encode()[segment.start_index : segment.end_index].decode() == CITED


def test_settings_are_translated_or_named(gateway, provider):
    tool = SEARCH | {"allowed_domains": ["example.com"], "user_location": PLACE, "max_uses": 8}
    response = post_messages(gateway, GPT, tool, tool_choice=FORCED)
    filters = {"allowed_domains": ["example.com"]}
    assert sent_tools(provider) == [{"type": "web_search", "filters": filters, "user_location": PLACE}]
    assert (provider.sent["tool_choice"], response.headers["x-hobgate-dropped"]) == ("required", "tools.max_uses")
    assert "web_search_call.action.sources" in provider.sent["include"]

    tools = [{"type": "web_search_preview", "filters": filters}]
    gateway.sdk.responses.create(model=CLAUDE, input="Tides?", tools=tools, tool_choice={"type": "web_search_preview"})
    assert (sent_tools(provider), provider.sent["tool_choice"]) == ([SEARCH | filters], FORCED)

    location = {"type": "approximate", "approximate": {"city": "Vigo"}}
    response = gateway.chat(CLAUDE, web_search_options={"user_location": location, "search_context_size": "low"})
    assert sent_tools(provider) == [SEARCH | {"user_location": PLACE}]
    assert response.headers["x-hobgate-dropped"] == "web_search_options.search_context_size"


@pytest.mark.parametrize("model", [CLAUDE, GEMINI])
def test_a_search_that_may_not_go_to_the_web_is_not_turned_into_one_that_does(gateway, provider, model):
    body = {"model": model, "input": "Tides?", "tools": [{"type": "web_search", "external_web_access": False}]}
    response = gateway.http.post("/v1/responses", json=body)
    assert (sent_tools(provider), response.headers["x-hobgate-dropped"]) == ([], "tools.web_search")
    response = gateway.http.post("/v1/responses", json=body | {"tool_choice": "required"})
    assert (response.status_code, len(provider.requests)) == (400, 1)
    assert "external_web_access" in response.text


@pytest.mark.parametrize(
    ("model", "tool"),
    [
        ("lab:m", SEARCH),
        ("resp:qwen3", SEARCH),
        (GPT, SEARCH | {"blocked_domains": ["example.org"]}),
        (GEMINI, SEARCH | {"allowed_domains": ["example.org"]}),
    ],
)
def test_a_search_that_the_target_lacks_is_named_if_offered_and_refused_if_required(gateway, provider, model, tool):
    response = post_messages(gateway, model, tool)
    assert (sent_tools(provider), response.headers["x-hobgate-dropped"]) == ([], "tools.web_search")
    response = post_messages(gateway, model, tool, tool_choice=FORCED)
    message = response.json()["error"]["message"]
    assert (response.status_code, model in message, "search" in message) == (400, True, True)


def test_gemini_keeps_the_functions_unless_the_search_is_forced(gateway, provider):
    assert post_messages(gateway, GEMINI, SEARCH, FUNCTION).headers["x-hobgate-dropped"] == "tools.web_search"
    assert [list(tool) for tool in sent_tools(provider)] == [["functionDeclarations"]]
    response = post_messages(gateway, GEMINI, SEARCH, FUNCTION, tool_choice=FORCED)
    assert (sent_tools(provider), response.headers["x-hobgate-dropped"]) == ([OWN_TOOLS[GEMINI]], "tool_choice")


def test_a_forced_search_reaches_a_claude_that_cannot_be_forced(gateway, provider):
    response = post_messages(gateway, "claude-opus-5-5", SEARCH, tool_choice=FORCED)
    assert (response.headers["x-hobgate-dropped"], sent_tools(provider)) == ("tool_choice", [SEARCH])


def test_a_forced_search_goes_to_openai_by_responses(gateway, provider):
    assert post_messages(gateway, "openai:gpt-4.1", SEARCH, tool_choice=FORCED).is_success
    assert (provider.requests[-1].path, sent_tools(provider)) == ("/v1/responses", [OWN_TOOLS[GPT]])
