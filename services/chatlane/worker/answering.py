"""From a question to an answer: plan the context, recall the history, ask the model."""

import time

import msgspec

from chatlane.botfile import BotFile
from chatlane.broker.database import Database
from chatlane.broker.scripts import to_json
from chatlane.planner import TurnPlan, carry_over
from chatlane.store.history import PastTurn
from chatlane.worker.failover import Failover
from chatlane.worker.models.base import Answer, UserMessage
from chatlane.worker.question import Question, read_question
from chatlane.worker.recall import recall
from chatlane.worker.turn import CannotAnswerError, Turn
from chatlane.worker.window import Prompt

STOPPED_ANSWER = "[The user stopped this answer.]"
CUT_OFF = "(The answer was cut off at the length limit. Say “continue” for more.)"
WITHHELD = "(The model’s provider withheld the rest of this answer.)"
NO_TEXT = {
    "length": "The model used up its length limit before it wrote anything. Try a simpler request.",
    "refused": "The model declined to answer that.",
}
EMPTY = "The model gave an empty answer. Please ask again."


class Answering:
    def __init__(self, database: Database, bot_file: BotFile, failover: Failover) -> None:
        self._database = database
        self._bot_file = bot_file
        self._failover = failover

    async def answer(self, turn: Turn) -> str:
        """The reply as Markdown. Fills in the rest of `turn.ending`."""
        question = await read_question(self._database, turn)
        turn.ending.history_if_stopped = PastTurn(
            turn.lease.now, turn.first.sender, question.text or "[An image]", STOPPED_ANSWER
        )
        plan = self._plan(turn, question)
        past = await recall(self._database, turn.lease, plan.history_turns)
        current = UserMessage(question.text, tuple(question.images.values()), _facts(turn))
        answer = await self._failover.ask(turn, Prompt(plan.system_prompt, past, [current]))
        if not answer.message.text.strip():
            raise CannotAnswerError(NO_TEXT.get(answer.finish, EMPTY))
        images = tuple((name, image.mime) for name, image in question.images.items())
        turn.ending.history = PastTurn(
            turn.lease.now, turn.first.sender, question.text, answer.message.text, images
        )
        return "\n\n".join([*question.problems, _with_caveat(answer)])

    def _plan(self, turn: Turn, question: Question) -> TurnPlan:
        active = msgspec.json.decode(turn.lease.chat.get("active", "{}"), type=dict[str, int])
        plan = self._bot_file.current().plan_turn(
            question.own_words,
            is_group=turn.first.is_group,
            is_reply=turn.first.quote is not None,
            active=tuple(active),
            token_budget=self._failover.window() // 2,
        )
        turn.ending.notes.update(active=to_json(carry_over(active, plan)), plan=plan.explain())
        turn.ending.family = plan.family
        turn.count(
            turns=1,
            context_offered=plan.stats.baseline_tokens,
            context_sent=plan.stats.selected_tokens,
        )
        return plan


def _facts(turn: Turn) -> str:
    return time.strftime("[Now: %a %Y-%m-%d %H:%M UTC]", time.gmtime(turn.lease.now / 1000))


def _with_caveat(answer: Answer) -> str:
    """Half an answer is never passed off as whole."""
    text = answer.message.text
    caveat = {"length": CUT_OFF, "refused": WITHHELD}.get(answer.finish)
    if caveat is None:
        return text
    closing_fence = "\n```" if text.count("```") % 2 else ""
    return f"{text}{closing_fence}\n\n{caveat}"
