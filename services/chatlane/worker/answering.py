"""From a message to its reply: read it, plan the context, and let the model work."""

from dataclasses import dataclass

from chatlane.broker.database import Database
from chatlane.messages import Reply
from chatlane.secrets import redact
from chatlane.settings import Settings
from chatlane.store.history import PastTurn
from chatlane.worker.context import plan_context, record_plan, time_fact
from chatlane.worker.failover import Failover
from chatlane.worker.models.base import Answer, UserMessage
from chatlane.worker.question import Question, QuestionReader
from chatlane.worker.recall import recall
from chatlane.worker.tools import approvals
from chatlane.worker.tools.approvals import Suspended
from chatlane.worker.tools.loop import ApprovalNeeded, ToolLoop
from chatlane.worker.tools.steps import Journal
from chatlane.worker.tools.toolbox import Toolbox
from chatlane.worker.turn import CannotAnswerError, Turn
from chatlane.worker.window import Prompt

STOPPED = "[The user stopped this answer.]"
CAVEATS = {
    "length": "(The answer was cut off at the length limit. Say “continue” for more.)",
    "refused": "(The model’s provider withheld the rest of this answer.)",
}
NO_TEXT = {
    "length": "The model used up its length limit before it wrote anything. Try a simpler request.",
    "refused": "The model declined to answer that.",
}
EMPTY = "The model gave an empty answer. Please ask again."


@dataclass(frozen=True)
class Answering:
    database: Database
    settings: Settings
    questions: QuestionReader
    toolbox: Toolbox
    failover: Failover
    journal: Journal

    async def answer(self, turn: Turn) -> Reply:
        """Also fills in `turn.ending`."""
        decision = await approvals.read_decision(self.database, turn)
        if turn.first.timer == "reminder":
            return _said(turn, Question("[A reminder fell due]", ""), turn.first.text)
        if decision is None:
            self.failover.check_budget(turn)  # Before a recording is transcribed, which also costs.
            return await self._converse(turn, await self.questions.read(turn))
        name = decision.suspended.tool_name
        if not decision.allowed:
            return _said(
                turn, Question(f"[Denied {name}]", ""), f"All right, I did not run {name}."
            )
        question = Question(f"[Approved {name}]", decision.suspended.own_words)
        return await self._converse(turn, question, decision.suspended)

    async def _converse(
        self, turn: Turn, question: Question, resumed: Suspended | None = None
    ) -> Reply:
        kit = await self.toolbox.kit()
        context = plan_context(kit, turn, question.own_words, self.failover.window(turn))
        asked = resumed.question if resumed else question.quote + question.text
        current = UserMessage(
            context.before_question + asked, tuple(question.images.values()), time_fact(turn.lease)
        )
        past = await recall(self.database, turn.lease, context.plan.history_turns)
        prompt = Prompt(context.system, past, [current, *(resumed.steps if resumed else ())])
        context.offer.loaded.update(dict.fromkeys(resumed.loaded if resumed else ()))
        loop = ToolLoop(
            turn, prompt, context.offer, self.failover, self.journal, self.settings.tool_seconds
        )
        try:
            result = await loop.run(resumed.tool_id if resumed else None)
        finally:
            record_plan(turn, context, kit)
            if turn.effects:
                turn.ending.reply_if_stopped = Reply(_joined(*turn.effects))
            stopped = " ".join([STOPPED, *turn.effects])
            turn.ending.history_if_stopped = _past_turn(turn, question, stopped, images=False)

        if isinstance(result, ApprovalNeeded):
            suspended = Suspended(
                result.tool.component.id,
                result.tool.spec.name,
                question.text if resumed is None else resumed.question,
                question.own_words,
                prompt.current[1:],
                tuple(context.offer.loaded),
            )
            turn.ending.history = _past_turn(turn, question, "That waits for your approval.")
            return approvals.ask(turn, result, suspended, _joined(*turn.effects, *loop.said))
        text = _joined(*loop.said, result.message.text)
        if not text and not turn.files:
            raise CannotAnswerError(NO_TEXT.get(result.finish, EMPTY), "the model wrote no text")
        turn.ending.history = _past_turn(turn, question, text)
        return Reply(_with_caveat(text, result), markdown=True)


def _said(turn: Turn, question: Question, text: str) -> Reply:
    """A reply that needs no model."""
    turn.ending.history = _past_turn(turn, question, text)
    return Reply(text)


def _past_turn(turn: Turn, question: Question, answer: str, *, images: bool = True) -> PastTurn:
    kept = tuple((name, image.mime) for name, image in question.images.items()) if images else ()
    return PastTurn(
        turn.lease.now, turn.first.sender, question.text, redact(answer), kept, question.quote
    )


def _joined(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text and not text.isspace())


def _with_caveat(text: str, answer: Answer) -> str:
    """Half an answer is never passed off as whole."""
    if answer.finish not in CAVEATS:
        return text
    closing_fence = "\n```" if text.count("```") % 2 else ""
    return f"{text}{closing_fence}\n\n{CAVEATS[answer.finish]}"
