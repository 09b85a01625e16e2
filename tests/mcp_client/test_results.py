import base64

import pytest
from mcp import types

from chatlane.messages import File
from chatlane.worker.tools.mcp.results import MAX_FILE_BYTES, to_output


def output(*content, **fields):
    return to_output("draw", types.CallToolResult.model_validate({"content": content, **fields}))


def text(words):
    return {"type": "text", "text": words}


def image(data):
    return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(data).decode()}


@pytest.mark.parametrize(
    ("content", "data", "wanted"),
    [
        ([], {"rain": 3}, '{"rain":3}'),
        ([text('{"rain": 3}')], {"rain": 3}, '{"rain": 3}'),
        ([text("3")], {"result": 3}, "3"),
        ([text("Found it.")], {"rain": 3}, 'Found it.\n{"rain":3}'),
        ([text("[info] Found it.")], {"rain": 3}, '[info] Found it.\n{"rain":3}'),
        ([text("Found it.")], {"result": {"rain": 3}}, 'Found it.\n{"result":{"rain":3}}'),
        ([text("a"), text("b")], {"result": ["a", "b"]}, "a\nb"),
    ],
)
def test_structured_content_reaches_the_model_once(content, data, wanted):
    assert output(*content, structuredContent=data).text == wanted


def test_resources_become_text_or_files_with_harmless_names():
    result = output(
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "Hello"}},
        {"type": "resource", "resource": {"uri": "file:///x/..%2F..%5Cq1.pdf", "blob": "AAE="}},
        {"type": "resource_link", "name": "Plan", "uri": "file:///plan.md"},
        {"type": "audio", "mimeType": "audio/mpeg", "data": "AAE="},
    )
    assert "Hello" in result.text and "file:///plan.md" in result.text
    assert result.files == (
        File("_q1.pdf", "application/octet-stream", b"\0\1"),
        File("draw-2.mp3", "audio/mpeg", b"\0\1"),
    )


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        ([image(b"x")] * 11, 10),
        ([image(bytes(MAX_FILE_BYTES)), image(b"x")], 1),
        ([image(b"x") | {"data": "A"}], 0),
    ],
)
def test_the_model_is_told_of_a_file_that_is_left_out(content, kept):
    result = output(*content)
    assert len(result.files) == kept
    assert result.text.count("left out") == 1
