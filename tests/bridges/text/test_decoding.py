"""A file gives the same text, and is written back as the same bytes, however it was saved."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridges.text.decoding import SAMPLE_BYTES, decode_text, detect_encoding, detect_stream_encoding

# Statistics alone misread each of these in at least one encoding.
SHORT_TEXTS = ["£5", "Zoë\n", "é\n", "x=1 # ©", "Temp °C,m²\n1,2\n\n", "“quoted”, ½ ±5° µm", "naïve façade à côté"]
MARKED = [("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]


@pytest.mark.parametrize(("mark", "codec"), [*MARKED, ("", "utf-8"), ("", "cp1252")])
@pytest.mark.parametrize("text", SHORT_TEXTS)
def test_a_short_file_is_read_and_written_back_unchanged(text, mark, codec):
    data = (mark + text).encode(codec)
    assert decode_text(data) == text
    assert detect_encoding(data).encode(text) == data


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.sampled_from([*MARKED, ("", "utf-8")]))
def test_unicode_is_never_taken_for_another_encoding(text, form):
    mark, codec = form
    assert decode_text((mark + text).encode(codec)) == text


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_mark(codec):
    assert decode_text("name,city\nZoë,Köln\n".encode(codec)) == "name,city\nZoë,Köln\n"


def test_a_byte_that_cp1252_lacks_costs_only_itself():
    assert decode_text(b"5 \x80 \x81 caf\xe9") == "5 € \ufffd café"


@pytest.mark.parametrize(("mark", "codec"), MARKED)
def test_a_damaged_byte_does_not_overrule_a_mark(mark, codec):
    assert decode_text(f"{mark}Grüße".encode(codec) + b"\xe9") == "Grüße\ufffd"


@pytest.mark.parametrize(("mark", "codec"), [*MARKED, ("", "utf-8")])
@pytest.mark.parametrize("shift", range(4))
def test_a_sample_may_end_inside_a_character(mark, codec, shift):
    text = "a" * shift + "😊😀😊😀😊😀é\n" * (SAMPLE_BYTES // 10)
    stream = io.BytesIO((mark + text).encode(codec))
    encoding = detect_stream_encoding(stream, 1 << 30)
    assert stream.read().decode(encoding.codec) == text


@pytest.mark.parametrize("codec", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(codec):
    stream = io.BytesIO(("1,2\n" * SAMPLE_BYTES + "Zoë,3\n").encode(codec))
    assert detect_stream_encoding(stream, 1 << 30).codec == codec


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp1250", "miasto,liczba\nŁódź,1\nKraków,2\n"),
        ("cp1250", "Wczoraj pojechaliśmy do Łodzi, żeby odwiedzić babcię. Pogoda była piękna."),
        ("cp1251", "Привет, мир"),
        ("cp932", "商品,価格\nりんご,100\nバナナ,200\n"),
        ("cp1252", "Il caffè è più buono così. ¿Qué año? „Größe“, 5 m³, £bn, Œuvre, São Paulo, Århus"),
    ],
)
def test_a_code_page_is_detected_and_written_back_unchanged(codec, text):
    data = text.encode(codec)
    assert decode_text(data) == text
    assert detect_encoding(data).encode(text) == data


@pytest.mark.parametrize("shift", range(2))
def test_a_sample_may_end_inside_a_japanese_character(shift):
    stream = io.BytesIO(("a" * shift + "東京のりんご,1\n" * SAMPLE_BYTES).encode("cp932"))
    assert detect_stream_encoding(stream, 1 << 30).codec == "cp932"
