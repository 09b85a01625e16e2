"""Shows a message's content as Discord's apps do: at each position, the first rule that matches."""

import functools
import re

_RULES = {
    name: re.compile(pattern, re.DOTALL)
    for name, pattern in {
        "pre": r"```(?:[\w+#.-]+\n)?\n*(.+?)\n*```",
        "quote": r"(?<![^\n])((?: *> [^\n]*(?:\n(?= *> ))?)+)",
        "block": r"(?<![^\n]) *(?:#{1,3}|-#|[-*]|\d+\.|>>>) +()",
        "escape": r"\\([^0-9A-Za-z\s])",
        "address": r"<(https?://[^\s>]+)>",
        "bare": r"""(https?://[^\s<]+[^<.,:;"')\]\s])""",
        "link": r"\[([^\[\]]+)\]\(<?https?://[^\s()<>]+>?\)",
        "token": r"(?:<(?:@[!&]?|#|t:|a?:\w+:|/\w+:)\d+>|:[a-z_]+:)()",
        "bold": r"\*\*((?:\\.|[^\\])+?)\*\*(?!\*)",
        "italic": r"\*(?=\S)((?:\*\*|\\.|\s+(?:\\.|[^\s*\\]|\*\*)|[^\s*\\])+?)\*(?!\*)",
        "underline": r"__?((?:\\.|[^\\_])+?)__?\b",
        "strike": r"~~(.+?)~~(?!_)",
        "spoiler": r"\|\|(.+?)\|\|",
        "code": r"(?P<ticks>`+)(?P<code>.*?[^`])(?P=ticks)(?!`)",
    }.items()
}
_PLAIN = re.compile(r".(?:(?!http)[A-Za-z])*", re.DOTALL)


@functools.cache  # A campaign looks at its chats several times a second.
def displayed(source):
    """The text, and each style with the text that it covers."""
    text, styled, position = [], [], 0
    while position < len(source):
        name, match = _rule_at(source, position)
        position = match.end()
        if name in ("plain", "escape", "address", "bare"):
            text.append(match[match.lastindex or 0].replace("\u200b", ""))
            continue
        inner, inside = match[1], []
        if name == "code":
            inner = re.sub(r"^ (?= *`)|(?<=`) $", "", match["code"])
        elif name == "quote":
            inner, inside = displayed(re.sub(r"(?m)^ *> ", "", inner))
        elif name != "pre":
            inner, inside = displayed(inner)
        text.append(inner := inner.replace("\u200b", ""))
        styled += [(name, inner), *inside]
    return "".join(text), styled


def _rule_at(source, position):
    for name, rule in _RULES.items():
        if match := rule.match(source, position):
            italic = name == "bold" and _RULES["italic"].match(source, position)
            return ("italic", italic) if italic and italic.end() > match.end() else (name, match)
    return "plain", _PLAIN.match(source, position)
