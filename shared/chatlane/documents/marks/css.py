"""Finds the text that a page's style sheets strike, raise or lower."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import cssselect2
import tinycss2

from chatlane.documents.marks.marks import Element

POSITION_STYLE = re.compile(r"vertical-align\s*:\s*(sup|sub)", re.I)
STRUCK_STYLE = re.compile(r"text-decoration[^;{}:]{0,9}:[^;{}]{0,99}line-through", re.I)
PROPERTIES = {
    "text-decoration": "text-decoration",
    "text-decoration-line": "text-decoration",
    "vertical-align": "vertical-align",
}
GROUPING_RULES = ("media", "supports", "layer", "container")
NOT_ON_SCREEN = re.compile(r"\s*((only\s+)?print[^,]*|not\s.*)", re.I | re.S)


def inline_styles(root: Element, sheets: Sequence[str]) -> None:
    """Adds to each element's `style` what the sheets give it of `PROPERTIES`."""
    if not any(STRUCK_STYLE.search(css) or POSITION_STYLE.search(css) for css in sheets):
        return  # The parser is slow, and many pages have no such rule.
    matcher = cssselect2.Matcher()
    for css in sheets:
        for selector, declaration in _rules(css):
            matcher.add_selector(selector, declaration)
    for wrapper in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
        found = sorted((match[-1] for match in matcher.match(wrapper)), key=lambda d: d.important)
        for name, value in {PROPERTIES[each.lower_name]: each.value for each in found}.items():
            if name not in (own := wrapper.etree_element.get("style", "")):
                wrapper.etree_element.set("style", f"{own};{name}:{tinycss2.serialize(value)}")


@lru_cache  # A book's chapters share their sheets.
def _rules(css: str) -> list[tuple[Any, Any]]:
    rules = []
    for selectors, declaration in _declarations(tinycss2.parse_stylesheet(css), ""):
        with suppress(cssselect2.SelectorError):  # A browser skips such a rule too.
            compiled = cssselect2.compile_selector_list(selectors)
            rules += [(each, declaration) for each in compiled if not each.pseudo_element]
    return rules


def _declarations(nodes: list[Any], outer: str) -> Iterator[tuple[str, Any]]:
    """Each with its selectors. `outer` are those of the rule in which `nodes` are nested."""
    for node in nodes:
        if node.type == "declaration" and node.lower_name in PROPERTIES and outer:
            yield outer, node
        elif node.type in ("qualified-rule", "at-rule") and node.content:
            head = tinycss2.serialize(node.prelude)
            if node.type == "qualified-rule":
                head = _nested(head, outer) if outer else head
            elif node.lower_at_keyword in GROUPING_RULES and not NOT_ON_SCREEN.fullmatch(head):
                head = outer
            else:
                continue
            yield from _declarations(tinycss2.parse_blocks_contents(node.content), head)


def _nested(selectors: str, outer: str) -> str:
    whole = (part if "&" in part else f"& {part}" for part in selectors.split(","))
    return ",".join(part.replace("&", each.strip()) for part in whole for each in outer.split(","))
