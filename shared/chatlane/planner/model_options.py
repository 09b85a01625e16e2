"""The bot file's `[model]` table."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from chatlane.planner.validation import Record, as_table, build

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Temperature = Annotated[float, Meta(ge=0, le=2, description="a number from 0 to 2")]
Window = Annotated[int, Meta(ge=512, description="a number of tokens, 512 or more")]
SET_BY_CHATLANE = {"model", "messages", "input", "system", "instructions", "tools", "stream"}


class ModelOptions(Record, frozen=True, kw_only=True):
    temperature: Temperature | None = None
    reasoning_effort: Effort | None = None
    window: Window | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    """Added to the request as it is."""

    def __post_init__(self) -> None:
        for name in sorted(self.extra.keys() & SET_BY_CHATLANE):
            raise ValueError(f"extra cannot set {name}, which chatlane fills in. Remove it.")


class ModelTable:
    """Options for every model, and under a key such as "ollama:qwen3" for one of them."""

    def __init__(self, table: object = None) -> None:
        given = as_table(table or {}, "model")
        shared = {key: value for key, value in given.items() if ":" not in key}
        self._shared = build(ModelOptions, shared, "model")
        self.by_name: Mapping[str, ModelOptions] = {
            model_key(key): self._over_shared(build(ModelOptions, value, f"model {key!r}"))
            for key, value in given.items()
            if key not in shared
        }

    def options_for(self, name: str) -> ModelOptions:
        return self.by_name.get(model_key(name), self._shared) if self.by_name else self._shared

    def _over_shared(self, own: ModelOptions) -> ModelOptions:
        shared = self._shared
        return ModelOptions(
            temperature=shared.temperature if own.temperature is None else own.temperature,
            reasoning_effort=own.reasoning_effort or shared.reasoning_effort,
            window=own.window or shared.window,
            extra=shared.extra | own.extra,
        )


def model_key(name: str) -> str:
    """The same for every way to type an entry of CHATLANE_MODEL."""
    return name.lower().replace(" ", "")
