"""What a caller may tell `plan()` besides the registry."""

from typing import Annotated

from msgspec import Meta

from chatlane.planner.registry import Count
from chatlane.planner.validation import Record

Share = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1")]


class Request(Record, frozen=True, kw_only=True):
    text: str = ""


class Signals(Record, frozen=True, kw_only=True, omit_defaults=True):
    prompt_family: str
    family_confidence: Share
    injection_suspect: bool
    active_skill_ids: tuple[str, ...] = ()
    active_tool_ids: tuple[str, ...] = ()
    active_memory_ids: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()


class Runtime(Record, frozen=True, kw_only=True):
    available_tool_ids: frozenset[str] = frozenset()
    unavailable_tool_ids: frozenset[str] = frozenset()
    capability_inventory_complete: bool = False


class History(Record, frozen=True, kw_only=True):
    history_malformed: bool = True


class Constraints(Record, frozen=True, kw_only=True):
    always_include: frozenset[str] = frozenset()
    never_include: frozenset[str] = frozenset()


class Policy(Record, frozen=True, kw_only=True):
    fail_open_threshold: Share = 0.7
    injection_suspect_action: str = "warn_and_continue"


class Budget(Record, frozen=True, kw_only=True):
    total_prompt_token_target: Count = 0
    reserved_user_tokens: Count = 0

    @property
    def target(self) -> int | None:
        """Tokens left for components, or None if there is no limit."""
        total = self.total_prompt_token_target
        return max(total - self.reserved_user_tokens, 0) if total else None
