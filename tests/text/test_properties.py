"""Seeded fuzzing: no crash, no lost text, no chunk over the limit, and linear work."""

import re
import string

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chatlane.text import Document, parse_markdown, split, utf16_spans, with_spoilers
from tests.text.checks import (
    Limit,
    as_markup,
    assert_valid_spans,
    in_bytes,
    in_utf16,
    ink,
    styled,
    written_out,
)

seeded = settings(
    derandomize=True, max_examples=200, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)

# Each W becomes a word of its own, so that the loss of any one shows.
FRAGMENTS = [
    *"WWWW*_~`\\[]()<>|#-!&:. \t\n\r\0\ud83d😀漢。\u0301\u2028\u00a0\x0b\x0c",
    *["\n", "\n\n", "    ", "**", "__", "~~", "**W**", " *W* ", "`W`", "<br>", "<div>", "<!--"],
    *["\n- ", "\n  - ", "\n\t- ", "\n7. ", "\n- [x] ", "\n> ", "> ", "\n# ", "\n---\n", "\n===\n"],
    *["\n```\n", "\n```py\n", "\n``` W W\n", "\n|W|W|\n|-|-|\n", "\n|W|\n|-|\n", "|W", "|W|W|W|\n"],
    *[" [W](W)", "](https://W)", ' ![W](W "W")', "<https://W>", "[r]", "\n[r]: W 'W'\n"],
    *["$", "$$", " $W$ ", "\\(", "\\)", "||", " ||W|| ", "**W：**", "{", "}"],
    *["\n[W]: W\n", "[^n]", "\n[^n]: "],
]
markdown = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map(
    lambda fragments: re.sub("W", lambda at: f"w{at.start()}é", "".join(fragments))
)


@seeded
@given(markdown)
def test_parsing_keeps_every_word(source):
    document = parse_markdown(source)

    assert_valid_spans(document)
    assert_valid_spans(document.unlink(lambda url: False))
    assert_valid_spans(with_spoilers(document))
    shown = written_out(document)
    assert not re.search("[\ufdd0-\ufdd2]", shown)
    assert [word for word in re.findall(r"w\d+é", source) if word not in shown] == []


@seeded
@given(st.lists(st.sampled_from([*string.printable, "é", "&amp;", "\u2028"]), max_size=8))
def test_a_line_reads_the_same_with_and_without_its_newline(characters):
    """Only the one without can pass for plain text and skip the parser."""
    line = "".join(["a", *characters, "z"])

    assert parse_markdown(line) == parse_markdown(f"{line}\n")


@seeded
@given(markdown | st.text())
def test_utf16_offsets_cover_the_same_text(source):
    document = parse_markdown(source)
    units = document.text.encode("utf-16-le")

    covered = [units[2 * s.start : 2 * s.end].decode("utf-16-le") for s in utf16_spans(document)]

    assert covered == [text for text, _, _ in styled(document)]


def styles_by_character(documents):
    return [
        (character, [(s.style, s.detail) for s in document.spans if s.start <= at < s.end])
        for document in documents
        for at, character in enumerate(document.text)
        if not character.isspace()
    ]


@seeded
@given(markdown | st.text(), st.integers(4, 80), st.sampled_from([in_utf16, in_bytes]))
def test_splitting_keeps_every_character_and_its_style(source, most, measure):
    document = parse_markdown(source)

    chunks = split(document, Limit(3 * most, measure), most)

    assert styles_by_character(chunks) == styles_by_character([document])
    assert all(len(chunk.text) <= most for chunk in chunks)


@seeded
@given(markdown, st.integers(4, 80), st.sampled_from([in_utf16, in_bytes, as_markup]))
def test_every_chunk_fits_and_no_text_or_url_is_lost(source, most, measure):
    document = parse_markdown(source)

    chunks = split(document, Limit(most, measure), most)

    for chunk in chunks:
        assert chunk.text.strip()
        assert measure(chunk) <= most
        assert_valid_spans(chunk)
    shown = ink("".join(chunk.text for chunk in chunks))
    remaining = iter(shown)
    assert all(character in remaining for character in ink(document.text))
    linked = {span.detail for chunk in chunks for span in chunk.spans}
    for url in (span.detail for span in document.spans if span.style == "link"):
        assert url in linked or ink(url) in shown


LARGE = {
    "prose": lambda n: "A sentence with **bold** words. " * n,
    "one word": lambda n: "漢" * 30 * n,
    "dense spans": lambda n: "*a* `b` " * 4 * n,
    "code blocks": lambda n: "```\na\n\nb\n```\ntext\n" * n,
    "long header": lambda n: f"|{'h' * 10 * n}|\n|-|\n" + "|x|\n" * n,
    "long cell": lambda n: f"|h|\n|-|\n|{'c' * 10 * n}|\n" + "|x|\n" * n,
    "deep quote": lambda n: ">" * 100 + " a\n" * n,
    "deep list": lambda n: "- " * 100 + "a\n" * n,
    "long link": lambda n: f"[{'a ' * 10 * n}](https://{'u' * 1980})",
    "reused link": lambda n: "[r] " * n + f"\n\n[r]: https://{'u' * 10 * n}",
}


@pytest.mark.parametrize("measure", [in_bytes, as_markup])
@pytest.mark.parametrize("shape", LARGE)
def test_four_times_the_input_is_about_four_times_the_work(shape, measure):
    def work(size):
        limit = Limit(2000, measure)
        split(parse_markdown(LARGE[shape](size)), limit, 2000)
        return limit.work

    assert work(4000) <= 6 * work(1000)


@seeded
@given(markdown, st.sampled_from([in_bytes, as_markup]))
def test_each_character_is_measured_only_a_few_times(source, measure):
    document, limit = parse_markdown(source * 20), Limit(200, measure)

    split(document, limit, 4096)

    assert limit.work <= 25 * as_markup(document)


def test_plain_prose_is_measured_once_per_chunk():
    limit = Limit(4096)

    chunks = split(Document("Some words here. " * 5000), limit, 4096)

    assert limit.calls == len(chunks)
