"""The marks, and the editing of a zipped file's XML."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lxml import etree

Parts = dict[str, bytes]
"""The content of a zipped file, by path."""
Element = etree._Element

LIBXML_OUT_OF_MEMORY = 2
PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True)


class Mark(NamedTuple):
    """Two Unicode noncharacters, which no text holds and anydoc does not escape."""

    start: str
    end: str

    def around(self, text: str) -> str:
        return f"{self.start}{text}{self.end}"


SUPERSCRIPT = Mark("\ufdd0", "\ufdd1")
SUBSCRIPT = Mark("\ufdd2", "\ufdd3")
STRUCK = Mark("\ufdd4", "\ufdd5")
PICTURE = "[Picture, not shown]"
MARKDOWN = {SUPERSCRIPT: r"<sup>\1</sup>", SUBSCRIPT: r"<sub>\1</sub>", STRUCK: r"~~\1~~"}


def to_markdown(text: str) -> str:
    for mark, markdown in MARKDOWN.items():
        text = text.replace(mark.end + mark.start, "")  # Editors split one word into several runs.
        text = re.sub(mark.around(r"(\s*)"), r"\1", text)
        text = re.sub(mark.around(f"([^{mark.start}{mark.end}]*)"), markdown, text)
    return re.sub("[\ufdd0-\ufdd5]", "", text)


def comment(author: str | None, text: str) -> str:
    return f" [Comment by {author or 'someone'}: {text}] "


def parse(xml: bytes) -> Element:
    try:
        return etree.fromstring(xml, PARSER)
    except etree.XMLSyntaxError as error:
        if error.code == LIBXML_OUT_OF_MEMORY:
            raise MemoryError from None
        raise


@contextmanager
def editing(parts: Parts, name: str) -> Iterator[Element]:
    root = parse(parts[name])
    yield root
    parts[name] = etree.tostring(root, encoding="utf-8")


def names(parts: Parts, pattern: str) -> list[str]:
    return [name for name in parts if re.fullmatch(pattern, name)]


def attribute(element: Element | None, name: str) -> str | None:
    """In any namespace, since Strict Open XML has other namespaces than the usual kind."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), None)


def sibling_tag(element: Element, name: str) -> str:
    return etree.QName(etree.QName(element).namespace, name).text


def wrap(element: Element, mark: Mark) -> None:
    element.text = mark.start + (element.text or "")
    if len(element):
        element[-1].tail = (element[-1].tail or "") + mark.end
    else:
        element.text += mark.end


def replace(element: Element, tag: str, text: str = "") -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, text
