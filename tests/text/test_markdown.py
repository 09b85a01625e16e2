import pytest

from chatlane.messages import Reply
from chatlane.text import Document, document_of, parse_markdown, utf16_length, utf16_spans
from tests.text.checks import styled


@pytest.mark.parametrize(
    "text",
    [
        "Use List<String> or vector<std::string>",
        "<div class='a'>\nHello\n</div>",
        "<!-- a comment -->",
        "a lone _ and a lone * and a lone `",
        "__init__ and __name__ == '__main__'",
        "2*3*4",
        "2**3**4 and 2***3***4",
        "a*b and c*d",
        "α*β and γ*δ",
        "(a+b)*(c+d)*(e+f)",
        "SELECT COUNT(*), SUM(*)",
        "type '*' or '*' and /*this*/",
        r"[file](C:\dir\_x)",
        "snake_case_name",
        "src/*.py and lib/*.js",
        "**/*.py and **/*.js",
        "match .*foo.* here",
        "handlers[i](event)",
        r"grep '\(word\)' and \[1\]",
        "echo $HOME/$USER and ${a}$b, or $$",
        "from $5-$10, or 5$ to 6$, or $5/$6",
        "价格$5，优惠$3",
        "*.py和*.js",
        r"\{1, 2\}",
        r"\mathbf{x}_{i} + \mathbf{y}_{j}",
        "a & b \\\\\nc & d",
        r"C:\dir\_x",
        r"C:\_x and \\server\share\.git",
        "C:\\dir\\\nis the folder",
        "~5 to ~10, or 5~10~20",
        "$5 and $10",
        "roses are red\nviolets are blue",
        "[unused]: https://example.com 'Its title'",
        "Before\n\n[note]: important\n[note]: twice\n\nAfter",
        "an undefined[^1] footnote",
        "3. three\n7. seven\n7. seven again",
        "1) one",
        "#",
        "```",
    ],
)
def test_what_only_looks_like_markup_is_shown_as_written(text):
    assert parse_markdown(text) == Document(text)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (r"\*not italic\* and snake\_case cost \$5", "*not italic* and snake_case cost $5"),
        (r"1986\. A good year", "1986. A good year"),
        ("one  \ntwo\\\nthree\r\nfour", "one\ntwo\nthree\nfour"),
        ("fish &amp; chips", "fish & chips"),
        ("- a\n  more\n  - b\n- c\n\nAfter", "• a\n   more\n   ◦ b\n• c\n\nAfter"),
        ("- a\n\t- b\n\t\t1. c", "• a\n   ◦ b\n      1. c"),
        ("- [ ] wash\n- [x] dry", "• ☐ wash\n• ☑ dry"),
        ("- [key]: value\n-\n- last", "• [key]: value\n• \n• last"),
        ("Fact[^a].\n\n[^a]: Source", "Fact[a].\n\n[a] Source"),
        ("a\n\n---\n\nb", "a\n\n──────────\n\nb"),
        ("```print('hi')\nmore\n```", "print('hi')\nmore"),
        ("Try:\n```hello", "Try:\n\nhello"),
        ('[docs](https://a.example "The manual")', "docs (The manual)"),
        ("a\0b \ud83d c \ud83d\ude00", "a\ufffdb \ufffd c 😀"),
    ],
)
def test_markup_becomes_readable_text(source, shown):
    assert parse_markdown(source).text == shown


@pytest.mark.parametrize(
    ("source", "spans"),
    [
        ("**a** *b* ~~c~~", [("a", "bold", ""), ("b", "italic", ""), ("c", "strike", "")]),
        ("__two words__ _one_", [("two words", "bold", ""), ("one", "italic", "")]),
        ("***both***", [("both", "italic", ""), ("both", "bold", "")]),
        ("**A**pple/**B**", [("A", "bold", ""), ("B", "bold", "")]),
        ("这是**重点**内容", [("重点", "bold", "")]),
        ("# A **big** title", [("A big title", "bold", "")]),
        ("**run `ls` now**", [("run", "bold", ""), ("ls", "code", ""), ("now", "bold", "")]),
        ("[`ls`](https://a.example)", [("ls", "link", "https://a.example")]),
        ("![a cat](cat.png)", [("a cat", "link", "cat.png")]),
        ("![](cat.png)", [("cat.png", "link", "cat.png")]),
        ("[![CI](badge.svg)](ci.html)", [("CI (badge.svg)", "link", "ci.html")]),
        ("[docs][1]\n\n[1]: https://a.example", [("docs", "link", "https://a.example")]),
        ("```py\nif a:\n    b", [("if a:\n    b", "pre", "py")]),
        ("1. Run\n   ```\n   a\n     b\n   ```", [("a\n  b", "pre", "")]),
        ("> a\n> > b", [("a\n\n> b", "quote", "")]),
    ],
)
def test_styles_cover_the_right_text(source, spans):
    assert styled(parse_markdown(source)) == spans


def test_every_level_of_a_deep_list_is_shown():
    source = "\n".join(f"{'  ' * level}- item{level}" for level in range(200))
    assert parse_markdown(source).text.split()[1::2] == [f"item{level}" for level in range(200)]


@pytest.mark.parametrize(
    "source", ["- " * 101 + "**a**", "|a" * 200 + "\n" + "|-" * 200 + "\nx" * 200]
)
def test_a_shape_that_would_stall_the_parser_is_shown_as_written(source):
    assert parse_markdown(source) == Document(source)


def test_only_a_reply_marked_as_markdown_is_parsed():
    assert document_of(Reply("**hi**\0")) == Document("**hi**\ufffd")
    assert document_of(Reply("**hi**", markdown=True)).text == "hi"


def test_a_link_that_a_platform_refuses_is_written_out():
    source = "**See [this](/a) now**, [that](https://b.example) [**x**](/c) <http://localhost>"
    document = parse_markdown(source).unlink(lambda url: "example" in url)

    assert document.text == "See this (/a) now, that x (/c) http://localhost"
    assert styled(document) == [
        ("See this (/a) now", "bold", ""),
        ("that", "link", "https://b.example"),
        ("x", "bold", ""),
    ]


def test_an_emoji_counts_twice_in_utf16():
    document = parse_markdown("😀 **é😀** *b*")

    assert utf16_length(document.text) == 8
    assert [(span.start, span.end) for span in utf16_spans(document)] == [(3, 6), (7, 8)]
