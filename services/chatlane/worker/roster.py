"""What turns and summaries both need to know about the models: order, window and cost."""

from collections.abc import Sequence

from chatlane.features.usage.store import Spending, Spent
from chatlane.worker.models.base import Answer, Draft, Model, ModelError, Request, Usage
from chatlane.worker.window import estimate_usage


class Roster:
    def __init__(self, models: Sequence[Model]) -> None:
        self._models = models

    def in_order(self, chosen: str | None) -> list[Model]:
        """The one that a chat has chosen with /model comes first."""
        return sorted(self._models, key=lambda model: model.name != chosen)

    def window(self, model: Model) -> int:
        return model.context_tokens


async def ask_and_charge(
    model: Model, request: Request, draft: Draft, spending: Spending
) -> Answer:
    try:
        answer = await model.ask(request, draft)
    except BaseException as error:
        # A call that was cut short is billed all the same; one that was refused is not.
        if draft.utf8 or not isinstance(error, ModelError):
            _add(spending, model.name, estimate_usage(request, draft.text()))
        raise
    _add(spending, model.name, answer.usage or estimate_usage(request, answer.message.text))
    return answer


def _add(spending: Spending, model: str, usage: Usage) -> None:
    spent = spending.setdefault(model, Spent())
    spent.calls += 1
    spent.input += usage.input_tokens
    spent.cached += usage.cached_tokens
    spent.output += usage.output_tokens
