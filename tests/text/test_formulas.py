"""Formulas, spoilers, and emphasis in scripts without spaces."""

import pytest

from chatlane.text import Document, parse_markdown, with_spoilers
from tests.text.checks import assert_valid_spans, styled


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (r"3 $\times$ 4 costs $5 or $10", "3 × 4 costs $5 or $10"),
        ("$$\nP\n=\nR\n- C\n+ S\n$$", "P = R - C + S"),
        ("> $$\n> a\n> - b\n> $$", "a - b"),
        (r"\(x_1^2\) and \[ y^{n+1} \]", "x₁² and yⁿ⁺¹"),
        (r"$x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}$", "x = (-b ± √(b² - 4ac))/(2a)"),
        (r"$\frac{1}{2}mv^2$, $2\frac12$, $\frac{1}{2} + 1$", "(1/2)mv², 2(1/2), 1/2 + 1"),
        (r"$e^{i\pi} \ne 90^\circ$", "e^(iπ) ≠ 90°"),
        (r"$2\sin\theta \in \mathbb{R}$", "2 sin θ ∈ ℝ"),
        (r"$\sqrt[3]{x}$ is $50\%$", "³√x is 50%"),
        (r"$$\boxed{5 \text{ m/s}}$$", "5 m/s"),
        (r"$\left( a_{\text{old}} \right)$", "( a_(old) )"),
        (r"$$\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}$$", "(1, 2; 3, 4)"),
        (r"\begin{align} a &= b \\ &= c \end{align}", "a = b\n= c"),
        (r"$\unheardof{a}{b} + 0.\overline{3}$", "\\unheardof{a}{b} + 0.3\u0305"),
        (r"$a \not= b \not\in C$", "a ≠ b ∉ C"),
        ("10<sup>-6</sup> g of H<sub>2</sub>O on the 1<sup>st</sup>", "10⁻⁶ g of H₂O on the 1st"),
        ("`x<sup>2</sup>` or <sup>2</sup>", "x<sup>2</sup> or <sup>2</sup>"),
        ("| a |\n|-|\n| m<sup>2</sup> |", "a\n--\nm²"),
        ("```math\na^2\n```", "a²"),
        ("面积是$x^2$。", "面积是x²。"),
        (r"`$x^2$` and ``a ` $y_1$``", "$x^2$ and a ` $y_1$"),
        ("```sh\necho $$ $a$\n```\n\n    $b^2$", "echo $$ $a$\n\n$b^2$"),
        ("| a |\n|-|\n| $|x|^2$ |", "a\n----\n|x|²"),
        ("$" + "{" * 5000 + "x$", "{" * 5000 + "x"),
    ],
    ids=lambda value: value[:30],
)
def test_a_formula_is_readable(source, shown):
    assert parse_markdown(source).text == shown


def test_a_formula_keeps_its_place_its_style_and_its_source():
    document = parse_markdown(r"$\alpha$ **is $x^2$** [a](https://a.example/$b$)")
    assert styled(document) == [("is x²", "bold", ""), ("a", "link", "https://a.example/$b$")]
    assert [(document.text[f.start : f.end], f.latex) for f in document.figures] == [
        ("α", r"\alpha"),
        ("x²", "x^2"),
    ]


@pytest.mark.parametrize(
    ("source", "shown", "spans"),
    [
        ("**水温：**八十度", "水温：八十度", [("水温：", "bold", "")]),
        ("これは**「重要」**です", "これは「重要」です", [("「重要」", "bold", "")]),
        ("**API(v2)**를 쓰세요", "API(v2)를 쓰세요", [("API(v2)", "bold", "")]),
        (
            "是~~（旧）~~新*“的”*吗",
            "是（旧）新“的”吗",
            [("（旧）", "strike", ""), ("“的”", "italic", "")],
        ),
        ("用**`ls`**命令", "用ls命令", [("ls", "code", "")]),
        ("`**水温：**八`", "**水温：**八", [("**水温：**八", "code", "")]),
    ],
)
def test_emphasis_may_touch_punctuation_in_chinese_japanese_and_korean(source, shown, spans):
    document = parse_markdown(source)
    assert (document.text, styled(document)) == (shown, spans)


def test_a_spoiler_hides_all_that_is_in_it():
    document = with_spoilers(parse_markdown("It was ||the **butler** `x`||, **||42||**."))
    assert document.text == "It was the butler x, 42."
    assert [text for text, style, _ in styled(document) if style == "spoiler"] == [
        "the butler x",
        "42",
    ]
    assert "code" not in {span.style for span in document.spans}
    assert_valid_spans(document)


@pytest.mark.parametrize(
    "source", ["a || b || c", "a||b||c", "||v|| and ||x - y||^2", "`||a cat||`"]
)
def test_other_double_bars_stay(source):
    assert with_spoilers(parse_markdown(source)) == parse_markdown(source)


def test_a_platform_without_spoilers_meets_none():
    assert parse_markdown("||the butler||") == Document("||the butler||")
