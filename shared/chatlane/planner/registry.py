"""A registry: what the planner knows about each component. It never sees the bodies."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from chatlane.planner.validation import Record, build_components, refuse_duplicates

Family = Literal[
    "general_default",
    "simple_greeting",
    "coding_build_debug",
    "research_investigation",
    "ops_security_change_risk",
    "history_sensitive",
    "group_chat_behavior",
    "tool_use_required",
    "heartbeat_proactive",
    "lifecycle_internal",
]
FAMILIES: tuple[str, ...] = get_args(Family)

BotType = Literal["scaffold", "skill", "tool", "history", "memory", "output_format", "policy"]
ComponentType = Literal[BotType, "runtime_capability"]
Risk = Literal["low", "medium", "high", "critical"]
Action = Literal["include", "omit", "defer"]
OmissionPolicy = Literal["allow", "fail_open", "never"]
RetainPolicy = Literal["optional", "durable", "mandatory", "safety_critical"]

Id = Annotated[
    str,
    Meta(
        pattern=r"^[a-z][a-z0-9._-]*\Z",
        description="a lower-case letter followed by lower-case letters, digits, '.', '_' or '-'",
    ),
]
Families = Annotated[
    tuple[Family, ...], Meta(description='a list of families, such as ["simple_greeting"]')
]
Count = Annotated[int, Meta(ge=0, description="a whole number, 0 or more")]
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{64}\Z", description="a SHA-256 in hex")]

TITLE_CHARS = 120
SUMMARY_CHARS = 300
Title = Annotated[str, Meta(max_length=TITLE_CHARS, description=f"up to {TITLE_CHARS} characters")]
Summary = Annotated[
    str, Meta(max_length=SUMMARY_CHARS, description=f"up to {SUMMARY_CHARS} characters")
]


class Component(Record, frozen=True, kw_only=True):
    """One piece of context that a plan may include, omit or defer."""

    id: Id
    type: ComponentType
    tokens_approx: Count
    risk_level: Risk
    required_when: Families
    safe_to_omit_when: Families
    default_action: Action
    omission_policy: OmissionPolicy
    retain_policy: RetainPolicy
    budget_priority: Annotated[int, Meta(ge=1, le=10, description="a whole number from 1 to 10")]
    evidence_required: str | None = None
    topics: tuple[str, ...] = ()
    metadata_only: bool = False
    title: Title = ""
    summary: Summary = ""
    source: str = ""
    chars_approx: Count = 0
    tags: tuple[str, ...] = ()
    version: str = ""
    hash: Sha256 | None = None
    format_tag: str | None = None

    def __post_init__(self) -> None:
        if self.tokens_approx == 0 and not self.metadata_only:
            raise ValueError("tokensApprox must be at least 1, unless metadataOnly is true.")
        if self.risk_level == "critical" and not (
            self.omission_policy == "never" or self.retain_policy == "safety_critical"
        ):
            raise ValueError(
                "riskLevel critical needs omissionPolicy never or retainPolicy safety_critical."
            )

    @property
    def protected(self) -> bool:
        # A critical component is one of these too: see above.
        return self.omission_policy == "never" or self.retain_policy in (
            "mandatory",
            "safety_critical",
        )

    @property
    def droppable(self) -> bool:
        return (
            self.retain_policy == "optional"
            and self.omission_policy == "allow"
            and self.risk_level in ("low", "medium")
        )


def parse_registry(entries: object) -> tuple[Component, ...]:
    registry = build_components(Component, entries)
    refuse_duplicates(component.id for component in registry)
    return tuple(registry)
