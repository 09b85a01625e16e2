"""Asks the first model that works, and keeps the outage records that all workers share."""

from collections.abc import Sequence

import structlog

from chatlane.broker.database import Database
from chatlane.secrets import redact
from chatlane.settings import Settings
from chatlane.store.outages import Outage, end_outage, outage_in_the_way, report_outage
from chatlane.worker.models.base import (
    Answer,
    ContextOverflowError,
    Draft,
    Model,
    ModelError,
    ModelGlitchError,
    ModelOutageError,
    ModelServerError,
    Request,
    UserMessage,
)
from chatlane.worker.turn import Turn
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
    def __init__(self, database: Database, settings: Settings, models: Sequence[Model]) -> None:
        self._database = database
        self._settings = settings
        self._models = models

    def window(self, model: Model | None = None) -> int:
        return self._settings.context_tokens or (model or self._models[0]).context_tokens

    async def ask(self, turn: Turn, prompt: Prompt) -> Answer:
        outages, server_error = [], False
        for model in self._models:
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

    async def _ask_within_window(self, model: Model, turn: Turn, prompt: Prompt) -> Answer:
        while True:
            request = fit(prompt, self.window(model), self._settings.reply_tokens)
            try:
                return await self._ask_and_charge(model, turn, request)
            except ContextOverflowError:
                # The real window is smaller than we were told.
                if not prompt.past:
                    raise
                prompt.past = prompt.past[(len(prompt.past) + 1) // 2 :]

    async def _ask_and_charge(self, model: Model, turn: Turn, request: Request) -> Answer:
        turn.draft = Draft(self._settings.reply_chars)
        try:
            answer = await model.ask(request, turn.draft)
        except ModelError:
            raise
        except BaseException:
            turn.charge(estimate_usage(request, turn.draft.text()))
            raise
        turn.charge(answer.usage or estimate_usage(request, answer.message.text))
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
