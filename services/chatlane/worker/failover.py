"""Asks the first model that works, and keeps the outage records that all workers share."""

from collections.abc import Sequence

import structlog

from chatlane.broker.database import Database
from chatlane.secrets import redact
from chatlane.settings import Settings
from chatlane.store.outages import Outage, end_outage, outage_in_the_way, report_outage
from chatlane.worker.budget import Budget
from chatlane.worker.models.base import (
    Answer,
    ContextOverflowError,
    Draft,
    Model,
    ModelError,
    ModelGlitchError,
    ModelOutageError,
    ModelRejectedError,
    ModelServerError,
    Request,
    UserMessage,
)
from chatlane.worker.recall import without_images
from chatlane.worker.turn import CannotAnswerError, Turn, add_usage
from chatlane.worker.window import Prompt, estimate_usage, fit

log = structlog.get_logger()

DOUBT_AFTER_SERVER_ERRORS = 2
SMALLEST_REQUEST = Request("", [UserMessage("Say OK.")], max_tokens=16)


class NoModelError(Exception):
    """Every model has an outage. `outage` is the one that can be tried again soonest."""

    def __init__(self, outage: Outage, *, server_error: bool) -> None:
        super().__init__(outage.reason)
        self.outage = outage
        self.server_error = server_error


class Failover:
    def __init__(
        self, database: Database, settings: Settings, models: Sequence[Model], budget: Budget
    ) -> None:
        self._budget = budget
        self._database = database
        self._settings = settings
        self._models = models

    def window(self, turn: Turn) -> int:
        return self._window(self._in_order(turn)[0])

    def check_budget(self, turn: Turn) -> None:
        if refusal := self._budget.refusal(turn.used, turn.lease.role):
            raise CannotAnswerError(refusal)

    async def ask(self, turn: Turn, prompt: Prompt) -> Answer:
        self.check_budget(turn)
        outages, server_error = [], False
        for model in self._in_order(turn):
            was_failing = model.name in turn.lease.failing_models
            if was_failing and (outage := await outage_in_the_way(self._database, model.name)):
                outages.append(outage)
                continue
            try:
                answer = await self._ask_within_window(model, turn, prompt)
            except ModelOutageError as error:
                if isinstance(error, ModelServerError):
                    server_error = True
                    await self._rule_out_this_request(model, turn, error)
                reason = redact(str(error))
                log.warning("The model is failing", model=model.name, reason=reason)
                outages.append(
                    await report_outage(self._database, model.name, reason, error.retry_after)
                )
            else:
                if was_failing:
                    turn.lease.failing_models.remove(model.name)
                    await end_outage(self._database, model.name)
                return answer
        raise NoModelError(min(outages, key=lambda o: o.wait_ms), server_error=server_error)

    def _in_order(self, turn: Turn) -> list[Model]:
        chosen = turn.lease.chat.get("model")
        return sorted(self._models, key=lambda model: model.name != chosen)

    def _window(self, model: Model) -> int:
        return self._settings.context_tokens or model.context_tokens

    async def _ask_within_window(self, model: Model, turn: Turn, prompt: Prompt) -> Answer:
        while True:
            request = fit(prompt, self._window(model), self._settings.reply_tokens)
            try:
                return await self._ask_and_charge(model, turn, request)
            except ContextOverflowError:
                # The real window is smaller than we were told.
                if not prompt.past:
                    raise
                prompt.past = prompt.past[(len(prompt.past) + 1) // 2 :]
            except ModelRejectedError:
                # After a change of model, an earlier turn's image must not fail this one.
                if (plainer := without_images(prompt.past)) == prompt.past:
                    raise
                prompt.past = plainer

    async def _ask_and_charge(self, model: Model, turn: Turn, request: Request) -> Answer:
        turn.draft = Draft(self._settings.reply_chars)
        try:
            answer = await model.ask(request, turn.draft)
        except BaseException as error:
            # A call that was cut short is billed all the same; one that was refused is not.
            if turn.draft.pieces or not isinstance(error, ModelError):
                usage = estimate_usage(request, turn.draft.text())
                add_usage(turn.ending.spending, model.name, usage)
            raise
        usage = answer.usage or estimate_usage(request, answer.message.text)
        add_usage(turn.ending.spending, model.name, usage)
        return answer

    async def _rule_out_this_request(self, model: Model, turn: Turn, error: ModelError) -> None:
        """A 5xx that only this request causes must spend its tries, not hold up every chat."""
        if turn.lease.state.server_errors < DOUBT_AFTER_SERVER_ERRORS:
            return
        try:
            await model.ask(SMALLEST_REQUEST, Draft(100))
        except ModelError:
            return
        await end_outage(self._database, model.name)
        raise ModelGlitchError(str(error))
