"""A model that takes no documents gets their text, and the reply's header says so."""

import io
from base64 import urlsafe_b64encode

import pypdf
import pytest

from tests.contract.wires.ollama_native import WIRE
from tests.support import files
from tests.support.openai_wire import error_of, message_of, tool_call
from tests.support.recorded import Said

MODEL = "ollama:qwen3:8b"
PDF_AS_TEXT = "messages.document:pdf-sent-as-text"


@pytest.fixture(autouse=True)
def _answer(provider):
    provider.answer(WIRE.reply(Said("Six.", finish="stop", usage=(7, 3)), stream=False))


def file_part(data, media_type="application/pdf", name="tides.pdf"):
    return {"type": "file", "file": {"filename": name, "file_data": files.data_url(data, media_type)}}


def ask(gateway, part):
    return gateway.chat(MODEL, [part, {"type": "text", "text": "When?"}])


def with_password(password):
    writer = pypdf.PdfWriter(io.BytesIO(files.pdf("High tide")))
    writer.encrypt(password, "the owner's password")
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def test_a_pdf_is_sent_as_its_text(gateway, provider):
    response = ask(gateway, file_part(files.pdf("Marée haute: £5")))
    assert response.headers["x-hobgate-dropped"] == PDF_AS_TEXT
    expected = "Start of the document 'tides.pdf':\nMarée haute: £5\nEnd of the document 'tides.pdf'.\nWhen?"
    assert provider.sent["messages"] == [{"role": "user", "content": expected}]


def test_the_pages_of_a_long_pdf_are_numbered_and_in_order(gateway, provider):
    ask(gateway, file_part(files.pdf("", *(f"Day {number}" for number in range(2, 121)))))
    pages = "\n\n".join(f"[Page {number}]\nDay {number}" for number in range(2, 121))
    assert f"[Page 1]\n(This page has no text.)\n\n{pages}\nEnd" in provider.sent["messages"][0]["content"]


@pytest.mark.parametrize(
    "file_data",
    [
        files.base64(files.pdf("High tide")),
        files.data_url(files.pdf("High tide"), "application/octet-stream"),
        files.data_url(files.pdf("High tide"), "Application/PDF;name=tides.pdf"),
        files.data_url(files.pdf("High tide")).replace("AAA", "A\r\nAA"),
        files.data_url(files.pdf("High tide!")).rstrip("="),
        "data:application/pdf;base64," + urlsafe_b64encode(files.pdf("High tide", "???>>>???")).decode(),
        files.data_url(with_password("")),
    ],
    ids=["bare", "no type", "parameters", "wrapped", "no padding", "url-safe", "only an owner's password"],
)
def test_a_pdf_is_read_however_a_client_encodes_it(gateway, provider, file_data):
    assert ask(gateway, {"type": "file", "file": {"file_data": file_data}}).status_code == 200
    assert "High tide" in provider.sent["messages"][0]["content"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_arrives_whole_so_nothing_is_named(gateway, provider, encoding):
    text = "Port;Marée\nSète;déjà haute à midi, après la récolte"
    response = ask(gateway, file_part(text.encode(encoding), "text/csv", "tides.csv"))
    assert "x-hobgate-dropped" not in response.headers
    assert f":\n{text}\nEnd" in provider.sent["messages"][0]["content"]


UNREADABLE = {
    "has a password": file_part(with_password("secret")),
    "has no text in it": file_part(files.pdf("")),
    "is damaged": file_part(b"%PDF-1.4 and no more"),
    "has over 2,000 pages": file_part(files.pdf(*["a"] * 2001)),
    "has the type 'application/zip'": file_part(b"PK", "application/zip"),
    "is not valid base64": {"type": "file", "file": {"file_data": "data:application/pdf;base64,%%%"}},
    "is only an address": {"type": "file", "file": {"file_data": "https://example.com/tides.pdf"}},
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_users_unreadable_document_is_refused_with_the_cause(gateway, provider, cause):
    response = ask(gateway, UNREADABLE[cause])
    assert (error_of(response), provider.requests) == ((400, "invalid_input"), [])
    assert cause in message_of(response) and MODEL in message_of(response)


def test_a_tools_unreadable_document_does_not_end_the_conversation(gateway, provider):
    messages = [
        {"role": "user", "content": "Read it."},
        {"role": "assistant", "tool_calls": [tool_call("a", "read")]},
        {"role": "tool", "tool_call_id": "a", "content": [UNREADABLE["has a password"]]},
    ]
    assert gateway.chat(MODEL, messages=messages).headers["x-hobgate-dropped"] == "messages.document"
    assert "cannot be shown, because it has a password" in provider.sent["messages"][-1]["content"]


def test_a_file_with_no_data_is_refused_as_empty(gateway):
    response = ask(gateway, {"type": "file", "file": {"filename": "tides.pdf", "file_data": ""}})
    assert error_of(response) == (400, "invalid_input")
    assert "`messages[0].content[0].file.file_data` is empty" in message_of(response)
