"""Runs one turn, and decides how it ends: answered, stopped, put off or set aside."""

import asyncio
import random
from typing import Literal

import msgspec
import structlog
from cachetools import FIFOCache

from chatlane.broker.inbox import SUSPECTS_AT_ONCE, Ending, Inbox, TurnLease
from chatlane.messages import Activity, InboundMessage, Reply
from chatlane.secrets import redact
from chatlane.settings import Settings
from chatlane.worker.answering import Answering
from chatlane.worker.budget import Budget
from chatlane.worker.failover import NoModelError
from chatlane.worker.indicator import Indicator
from chatlane.worker.models.base import Draft, ModelGlitchError, ModelRejectedError
from chatlane.worker.tools.steps import Paused
from chatlane.worker.turn import CannotAnswerError, Turn, TurnOverError

log = structlog.get_logger()

MOST_TRIES = 4
MOST_CRASHES = max(SUSPECTS_AT_ONCE) + 1
TELL_OF_OUTAGE_AFTER_S = 6.0
RESUMED_PER_SECOND = 20
"""Chats that waited for a model come back at about this rate, so as not to flatten it again."""
OUTAGE_NOTICE = "The model is not available just now. I have your message and will answer it later."

_decoder = msgspec.json.Decoder(InboundMessage)


class Runner:
    def __init__(
        self,
        inbox: Inbox,
        settings: Settings,
        answering: Answering,
        indicator: Indicator,
        budget: Budget,
    ) -> None:
        self._inbox = inbox
        self._settings = settings
        self._answering = answering
        self._indicator = indicator
        self._budget = budget
        self._running: dict[str, Turn] = {}
        # A stop can overtake the answer to the claim.
        self._recent_stops: FIFOCache[str, None] = FIFOCache(maxsize=1024)

    def stop(self, entry_id: str) -> None:
        self._recent_stops[entry_id] = None
        if turn := self._running.get(entry_id):
            turn.stop()

    async def handle(self, lease: TurnLease) -> None:
        structlog.contextvars.bind_contextvars(channel=lease.channel, turn=lease.entries[0].id)
        try:
            messages = [_decoder.decode(entry.json) for entry in lease.entries]
        except msgspec.DecodeError as error:
            reply = Reply("I could not read a stored message. Please send it again.")
            await self._inbox.commit(lease, Ending(reply=reply, failure=f"unreadable: {error}"))
            return
        deadline = asyncio.timeout(self._settings.turn_seconds)
        turn = Turn(lease, messages, Draft(self._settings.reply_chars), deadline)
        if lease.state.crashes >= MOST_CRASHES:
            await self._set_aside(turn, "it crashed the worker each time")
            return
        if lease.state.tries >= MOST_TRIES:  # Only a fault in ending the turn counts this far.
            await self._set_aside(turn, "an unexpected error")
            return
        try:
            await self._end(turn)
        except TurnOverError:
            await self._inbox.commit(lease, turn.ending)

    async def _end(self, turn: Turn) -> None:
        try:
            reply = await self._answer(turn)
        except TurnOverError:
            raise
        except NoModelError as error:
            await self._wait_for_model(turn, error)
        except ModelGlitchError as error:
            await self._try_again(turn, str(error))
        except ModelRejectedError as error:
            await self._set_aside(turn, str(error))
        except CannotAnswerError as error:
            turn.ending.declined = error.cause
            await self._commit(turn, Reply(str(error), problem="error"))
        except Exception as error:
            if turn.stopped:
                raise TurnOverError from None
            if turn.deadline.expired():
                await self._set_aside(turn, f"it took over {self._settings.turn_seconds:g} seconds")
            else:
                log.exception("Unexpected error in a turn")
                await self._try_again(turn, f"an unexpected {type(error).__name__}")
        else:
            await self._commit(turn, reply)

    async def _answer(self, turn: Turn) -> Reply:
        async with turn.deadline:
            self._running[turn.id] = turn
            try:
                if turn.id in self._recent_stops:
                    turn.stop()
                with self._indicator.working(turn):
                    return await self._answering.answer(turn)
            finally:
                if self._running.get(turn.id) is turn:
                    del self._running[turn.id]

    async def _commit(self, turn: Turn, reply: Reply) -> None:
        texts = [*turn.notices, reply.text, *(turn.effects if reply.problem else ())]
        turn.ending.anchor = turn.first.is_group
        turn.ending.reply = msgspec.structs.replace(
            reply,
            text=redact("\n\n".join(texts)),
            reply_to=turn.first.message_id,
            files=tuple(turn.files),
            turn=turn.serial,
        )
        # First, because the chat's next turn cancels whatever follows the commit.
        await self._budget.warn_owners(turn.used)
        outcome = await self._inbox.commit(turn.lease, turn.ending)
        log.info("Turn ended", outcome=outcome)

    async def _set_aside(
        self, turn: Turn, reason: str, problem: Literal["outage", "error"] = "error"
    ) -> None:
        turn.ending.failure = reason = redact(reason).rstrip(".")
        log.error("A message moves to dead", reason=reason)
        await self._commit(
            turn, Reply(f"I could not answer that message: {reason}.", problem=problem)
        )

    async def _try_again(self, turn: Turn, reason: str) -> None:
        tries = turn.lease.state.tries + 1
        if tries >= MOST_TRIES:
            await self._set_aside(turn, reason)
            return
        log.warning("The turn will be tried again", reason=reason)
        await self._charge(turn)
        await self._inbox.release(turn.lease, 0.25 * 2**tries, redact(reason), {"tries": tries})

    async def _charge(self, turn: Turn) -> None:
        """Before the turn is put off, since its commit will not know of this attempt."""
        if turn.ending.spending:
            await self._answering.journal.write(turn, Paused())

    async def _wait_for_model(self, turn: Turn, error: NoModelError) -> None:
        lease, outage = turn.lease, error.outage
        delay_s = outage.wait_ms / 1000
        total_wait_s = min(lease.waited_s, outage.lasted_ms / 1000) + delay_s
        if total_wait_s >= self._settings.outage_seconds:
            await self._set_aside(turn, outage.reason, "outage")
            return
        tell = total_wait_s >= TELL_OF_OUTAGE_AFTER_S and not lease.state.told
        await self._charge(turn)
        await self._inbox.release(
            lease,
            delay_s + random.uniform(0, outage.waiting / RESUMED_PER_SECOND),
            "waiting for the model",
            {
                "told": int(tell or lease.state.told),
                "server_errors": lease.state.server_errors + error.server_error,
            },
            notice=Reply(OUTAGE_NOTICE) if tell else None,
            activity=Activity(turn.serial, ended=True) if turn.indicated else None,
        )
