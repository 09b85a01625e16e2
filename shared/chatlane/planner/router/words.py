"""Reduce a message to a bounded list of comparable words."""

import re
import unicodedata
from operator import itemgetter

HEAD_CHARS = 400
TAIL_CHARS = 200

# Accents, vowel marks, apostrophes and joiners: people type the same word with and without them.
_OPTIONAL_MARKS = re.compile(
    "['’\u0300-\u036f\u0640\u064b-\u065f\u0900-\u0903\u093a-\u094f"
    "\u200b-\u200f\u3099\u309a\ufe0f\ufeff]"
)
_ARABIC_ARTICLE = re.compile(r"\b(?:[وب]?ال|لل)(?=\w{3})")
_LETTER_VARIANTS = str.maketrans("يىكةı؟", "ییکهi?")
_STRETCHED = re.compile(r"(\D)\1\1+")
_FIRST_GROUP = itemgetter(1)  # Quicker than a template, which is looked up on each call.
# Chinese and Japanese put no spaces between words, so each of their characters stands alone.
_WORD = re.compile(r"[^\W_\u3040-\u9fff]{1,24}|[^\s.,!¡¿。、،]")


def clip(text: str) -> str:
    """Keep the two ends of a long message: the request comes before or after a paste."""
    if len(text) <= HEAD_CHARS + TAIL_CHARS:
        return text
    return f"{text[:HEAD_CHARS]} … {text[-TAIL_CHARS:]}"


def split_words(text: str) -> list[str]:
    """Split into words and symbols, ignoring case, accents and stretched letters ("heyyy")."""
    if text.isascii():
        text = clip(text).lower().replace("'", "")
    else:
        # Clipped again because one ligature can expand to eighteen characters.
        text = _OPTIONAL_MARKS.sub("", clip(unicodedata.normalize("NFKD", text)).casefold())
        text = _ARABIC_ARTICLE.sub("", text).translate(_LETTER_VARIANTS)
    return _WORD.findall(_STRETCHED.sub(_FIRST_GROUP, text))
