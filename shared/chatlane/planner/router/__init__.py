"""Tell from a message's text which family of context it needs."""

import re

import msgspec

__all__ = ["Route", "route"]


class Route(msgspec.Struct, frozen=True):
    """The best family, how sure that is, and every family found."""

    family: str
    confidence: float
    families: frozenset[str]


_CUES = {
    "ops_security_change_risk": {"deploy", "firewall", "production", "credentials"},
    "coding_build_debug": {"debug", "python", "compile", "exception", "refactor"},
    "research_investigation": {"research", "literature", "investigate"},
    "history_sensitive": {"discussed", "earlier", "yes", "ok"},
}
_GREETINGS = {"hello", "hi", "hi there", "good morning", "thanks"}


def route(text: str) -> Route:
    """Route one message."""
    words = re.findall(r"\w+", text[:2000].casefold())
    found = [family for family, cues in _CUES.items() if cues.intersection(words)]
    if " ".join(words) in _GREETINGS:
        found = ["simple_greeting"]
    if not found:
        return Route("general_default", 0.0, frozenset({"general_default"}))
    return Route(found[0], 0.85, frozenset(found))
