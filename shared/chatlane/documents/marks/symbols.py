"""Fonts that draw other signs than their text holds. In Symbol, "5 mg" shows as 5 μg."""

import re

PRIVATE_USE = 0xF000
"""Office stores a sign under its code in the font, or under this much more."""
UNKNOWN = "[symbol]"
BOXES = {True: "☑", False: "☐"}


def _from(first: int, signs: str) -> dict[int, str]:
    return dict(enumerate(signs, first))


FONTS = {
    "symbol": {
        **_from(0x20, " !∀#∃%&∋()*+,−./0123456789:;<=>?"),
        **_from(0x40, "≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"),
        **_from(0x60, "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"),
        **_from(0xA0, "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…"),
        **_from(0xC0, "ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑"),
        **_from(0xF1, "⟩∫"),
    },
    "wingdings": {
        0x20: " ",
        0x28: "☎",
        0x2A: "✉",
        0x6C: "●",
        0x6E: "■",
        0x78: "☒",
        0xD8: "➢",
        0x4A: "🙂",
        0x4B: "😐",
        0x4C: "🙁",
        0x9F: "•",
        0xA1: "○",
        0xA4: "◉",
        0xA7: "▪",
        **dict.fromkeys((0x6F, 0x70, 0x71, 0x72, 0xA8), "☐"),
        **_from(0xDF, "←→↑↓"),
        **_from(0xE7, "←→↑↓"),
        **_from(0xFB, "✗✓☒☑"),
    },
    "wingdings 2": {0x20: " ", 0x2A: "☐", 0xA3: "☐", **_from(0x4F, "✗✓☒☑☒☒")},
}


def is_symbol_font(font: str | None) -> bool:
    return (font or "").lower() in FONTS


def as_shown(text: str, font: str | None) -> str:
    """Text in any other font is left as it is."""
    if not (signs := FONTS.get((font or "").lower())):
        return text
    return re.sub(
        "[\x20-\xff\uf020-\uf0ff]",
        lambda code: signs.get(ord(code[0]) % PRIVATE_USE, UNKNOWN),
        text,
    )
