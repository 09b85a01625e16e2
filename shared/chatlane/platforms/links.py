"""Which addresses are shown as links. Any other is written out as text."""

import re

WEB_ADDRESS = re.compile(r"https?://(?:\([^\s<>()]*\)|[^\s<>()])+(?<![.,:;!?\"'\]])")
"""In running text, without the punctuation that follows it."""
_WEB_LINK = re.compile(r"https?://(?:[\w-]+\.)+[\w-]+(?::\d{1,5})?(?:[/?#]\S*)?")


def is_web_link(url: str) -> bool:
    return bool(_WEB_LINK.fullmatch(url))
