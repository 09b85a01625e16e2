"""Asks the first model that works, and keeps the outage records that all workers share."""

import asyncio

import structlog

from chatlane.db.database import Database
from chatlane.features.outages import Outage, end_outage, outage_in_the_way, report_outage
from chatlane.secrets import redact
from chatlane.settings import Settings
from chatlane.worker.budget import Budget
from chatlane.worker.history import without_images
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
from chatlane.worker.roster import Roster, ask_and_charge
from chatlane.worker.state import CannotAnswerError, Turn
from chatlane.worker.window import Prompt, fit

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
        self, database: Database, settings: Settings, roster: Roster, budget: Budget
    ) -> None:
        self._database = database
        self._settings = settings
        self._roster = roster
        self._budget = budget

    def window(self, turn: Turn) -> int:
        return self._roster.window(self._in_order(turn)[0])

    def check_budget(self, turn: Turn) -> None:
        if refusal := self._budget.refusal(turn.used, turn.lease.role):
            raise CannotAnswerError(refusal, "a daily token cap is reached")

    async def ask(self, turn: Turn, prompt: Prompt) -> Answer:
        self.check_budget(turn)
        models = self._in_order(turn)
        outages, glitch, server_error = [], None, False
        for model in models:
            was_failing = model.name in turn.lease.failing_models
            if was_failing and (outage := await outage_in_the_way(self._database, model.name)):
                outages.append(outage)
                continue
            try:
                if model is models[-1]:
                    answer = await self._ask_within_window(model, turn, prompt)
                else:
                    answer = await self._ask_unless_silent(model, turn, prompt, len(models))
            except ModelGlitchError as error:
                glitch = error
            except ModelOutageError as error:
                server_error |= isinstance(error, ModelServerError)
                reason = redact(str(error))
                if await self._only_this_request_fails(model, turn, error):
                    glitch = ModelGlitchError(reason)
                    continue
                log.warning("The model is failing", model=model.name, reason=reason)
                outages.append(
                    await report_outage(self._database, model.name, reason, error.retry_after)
                )
            else:
                if was_failing:
                    turn.lease.failing_models.remove(model.name)
                    await end_outage(self._database, model.name)
                return answer
        raise glitch or NoModelError(
            min(outages, key=lambda outage: outage.wait_ms), server_error=server_error
        )

    def _in_order(self, turn: Turn) -> list[Model]:
        return self._roster.in_order(turn.lease.chat.get("model"))

    async def _ask_unless_silent(
        self, model: Model, turn: Turn, prompt: Prompt, models: int
    ) -> Answer:
        """A model that says nothing for its share of the turn leaves the rest to the others."""
        share_s = self._settings.turn_seconds / models
        try:
            async with asyncio.timeout(None) as patience:
                check = asyncio.get_running_loop().call_later(
                    share_s, lambda: None if turn.draft.utf8 else patience.reschedule(0)
                )
                try:
                    return await self._ask_within_window(model, turn, prompt)
                finally:
                    check.cancel()
        except TimeoutError:
            reason = f"{model.name} wrote nothing for {share_s:g} s."
            raise ModelOutageError(reason, retry_after=share_s) from None

    async def _ask_within_window(self, model: Model, turn: Turn, prompt: Prompt) -> Answer:
        while True:
            request = fit(prompt, self._roster.window(model), self._settings.reply_tokens)
            turn.draft = Draft(self._settings.reply_chars)
            try:
                return await ask_and_charge(model, request, turn.draft, turn.spending)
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

    async def _only_this_request_fails(self, model: Model, turn: Turn, error: ModelError) -> bool:
        """A 5xx that only this request causes must spend its tries, not hold up every chat."""
        is_in_doubt = turn.lease.state.server_errors >= DOUBT_AFTER_SERVER_ERRORS
        if not (is_in_doubt and isinstance(error, ModelServerError)):
            return False
        try:
            await model.ask(SMALLEST_REQUEST, Draft(100))
        except ModelError:
            return False
        await end_outage(self._database, model.name)
        return True
