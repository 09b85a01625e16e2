"""Tell from a message's text which families of context it needs. See docs/router.md."""

from chatlane.planner.router.decision import Route, decide
from chatlane.planner.router.model import shipped_model

__all__ = ["Route", "route"]


def route(text: str) -> Route:
    """Route one message, falling back to `general_default` when unsure."""
    return decide(text, shipped_model())
