import pytest

from chatlane.text import Document, parse_markdown, split
from tests.text.checks import Limit, as_markup, in_bytes, ink, styled


def texts(text, most):
    return [chunk.text for chunk in split(Document(text), Limit(most), most)]


def test_a_short_reply_is_measured_once():
    document, limit = parse_markdown("**Hello**, [you](https://a.example)"), Limit(4096)

    assert split(document, limit, 4096) == [document]
    assert limit.calls == 1


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("aaaa bbbb ccc\n\nd\ne. f g hhhhhhhh", "aaaa bbbb ccc"),
        ("aaaa bbbb ccc\nd. e f gggggggggg", "aaaa bbbb ccc"),
        ("aaaa bbbb ccc. d e ffffffffffff", "aaaa bbbb ccc."),
        ("aaaa bbbb ccc d eeeeeeeeeeeeeee", "aaaa bbbb ccc d"),
        ("a\n\nbbbb cccc dddd eeee ffff gggg", "a\n\nbbbb cccc dddd eeee"),
        ("一二三四五六七八九十一二。」三四五六七八九十一二三四", "一二三四五六七八九十一二。」"),
    ],
)
def test_the_most_natural_break_wins(text, first):
    assert texts(text, 24)[0] == first


@pytest.mark.parametrize("cluster", ["😀", "👨‍👩‍👧‍👦", "🇵🇹", "👍🏽", "e\u0301", "\ud83d\ude00"])
def test_a_character_is_not_cut_in_two(cluster):
    chunks = texts(cluster * 100, 51)

    assert "".join(chunks) == cluster * 100
    assert {chunk.replace(cluster, "") for chunk in chunks} == {""}


def test_a_code_block_that_fits_one_message_stays_whole():
    code = "def f():\n    return 1\n\nprint(f())"
    document = parse_markdown(f"Here is the code:\n```py\n{code}\n```\nThat is all there is.")

    chunks = split(document, Limit(40), 40)

    assert [chunk.text for chunk in chunks] == ["Here is the code:", code, "That is all there is."]


def test_a_longer_code_block_is_cut_at_lines_and_goes_on():
    code = "\n".join(f"    step({number}, 'a b')" for number in range(30))

    chunks = split(parse_markdown(f"```py\n{code}\n```"), Limit(100), 100)

    assert "\n".join(chunk.text for chunk in chunks) == code
    assert all(styled(chunk) == [(chunk.text, "pre", "py")] for chunk in chunks)


def test_a_limit_on_spans_is_kept():
    document = parse_markdown("**a** b " * 250)

    chunks = split(document, lambda chunk: len(chunk.spans) <= 100, 4096)

    assert [len(chunk.spans) <= 100 for chunk in chunks] == [True] * 3
    assert sum(len(chunk.spans) for chunk in chunks) == 250


def test_whitespace_alone_is_never_a_message():
    assert texts(" \n ", 10) == []
    assert texts("a" + " \n" * 500 + " " * 500 + "\nb\n\n", 10) == ["a", "b"]


def test_a_giant_url_becomes_text_and_other_links_stay():
    url = "https://a.example/" + "x" * 500
    document = parse_markdown(f"See [this]({url}) and [that](https://b.example)")

    chunks = split(document, Limit(100, as_markup), 100)

    assert f"this({url})" in ink("".join(chunk.text for chunk in chunks))
    assert styled(chunks[-1]) == [("that", "link", "https://b.example")]


def test_a_style_that_is_always_refused_becomes_plain_text():
    chunks = split(parse_markdown("a **bold words** z"), lambda chunk: not chunk.spans, 100)

    assert " ".join(chunk.text for chunk in chunks) == "a bold words z"
    assert not any(chunk.spans for chunk in chunks)


def test_splitting_ends_even_if_nothing_fits():
    chunks = split(parse_markdown("**a b**c"), lambda chunk: False, 100)

    assert [chunk.text for chunk in chunks] == ["a", "b", "c"]


def test_chunks_are_well_filled_when_the_measure_is_not_characters():
    chunks = split(Document("漢字です。" * 2000), Limit(2000, in_bytes), 2000)

    assert all(1700 < in_bytes(chunk) <= 2000 for chunk in chunks[:-1])


def test_a_limit_of_no_characters_is_an_error():
    with pytest.raises(ValueError, match="at least 1"):
        split(Document("a"), Limit(1), 0)
