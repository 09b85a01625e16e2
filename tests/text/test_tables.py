from chatlane.text import parse_markdown
from tests.text.checks import styled

LONG = "far too many words to fit on a phone"


def test_a_narrow_table_is_aligned_by_display_width():
    document = parse_markdown("| City | Pop |\n|---|--:|\n| 東京都 | 14 |\n| **Rome** | 3 |")

    assert styled(document) == [("City    Pop\n------  ---\n東京都   14\nRome      3", "pre", "")]


def test_a_wide_table_becomes_a_record_per_row():
    document = parse_markdown(f"| Name | Note |\n|-|-|\n| `a` | {LONG} |\n| b | |")

    assert document.text == f"Name: a\nNote: {LONG}\n\nName: b"
    assert styled(document)[:2] == [("Name:", "bold", ""), ("a", "code", "")]


def test_links_survive_in_cells_and_headers():
    document = parse_markdown("| [Site](/a) |\n|-|\n| [go](/b) |")

    assert [span.detail for span in document.spans if span.style == "link"] == ["/a", "/b"]


def test_surplus_cells_join_the_last_one():
    assert parse_markdown("| a |\n|-|\n| 1 | 2 | 3 |").text.endswith("1 | 2 | 3")


def test_the_header_of_an_empty_column_is_kept():
    assert parse_markdown(f"| a | b |\n|-|-|\n| {LONG} | |").text == f"a | b\n\na: {LONG}"


def test_a_long_header_is_shown_in_full_once():
    text = parse_markdown(f"| {LONG} {LONG} |\n|-|\n" + "| x |\n" * 3).text

    assert text.count(f"{LONG} {LONG}") == 1
    assert text.count("…: x") == 3


def test_a_br_tag_in_a_cell_starts_a_line():
    assert parse_markdown("| a |\n|-|\n| 1<br>2 |").text == "a: 1\n2"
