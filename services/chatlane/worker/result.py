"""Puts together what a turn writes, however it ends."""

from msgspec.structs import replace

from chatlane.db.scripts import Json
from chatlane.features.approvals import PendingApproval
from chatlane.features.history.turns import PastTurn
from chatlane.messages import Reply
from chatlane.pipeline.inbox import TurnResult
from chatlane.secrets import redact
from chatlane.worker.state import Turn

STOPPED = "[The user stopped this answer.]"


def result_of(
    turn: Turn,
    reply: Reply | None = None,
    *,
    answer: str | None = None,
    approval: PendingApproval | None = None,
    declined: str | None = None,
    failure: str | None = None,
) -> TurnResult:
    """`answer` is the bot's side of the turn in the history. Without it, the turn leaves none."""
    context = turn.context
    notes = turn.notes | (context.notes() if context else {})
    stopped = " ".join([STOPPED, *turn.effects]) if context else None
    return TurnResult(
        reply=Json(_addressed(turn, reply)) if reply else None,
        history=_past_turn(turn, answer, with_images=True),
        reply_if_stopped=Json(Reply(paragraphs(*turn.effects))) if turn.effects else None,
        history_if_stopped=_past_turn(turn, stopped, with_images=False),
        anchor=turn.first.is_group,
        kept_files=dict.fromkeys(turn.question.images, True) if turn.question and answer else None,
        approval=approval,
        notes={name: text for name, text in notes.items() if text != turn.lease.chat.get(name, "")},
        totals=context.totals() if context else None,
        summarise_after=context.summarise_after if context else None,
        spending=turn.spending,
        charged_tokens=turn.charged_tokens,
        family=context.plan.family if context else None,
        unanswered=(context.findings.unanswered(context.assistant) or None) if context else None,
        declined=declined,
        failure=failure,
    )


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text and not text.isspace())


def _addressed(turn: Turn, reply: Reply) -> Reply:
    text = paragraphs(*turn.notices, reply.text, *(turn.effects if reply.problem else ()))
    return replace(
        reply,
        text=redact(text),
        reply_to=turn.first.message_id,
        files=tuple(turn.files),
        turn=turn.serial,
    )


def _past_turn(turn: Turn, answer: str | None, *, with_images: bool) -> Json[PastTurn] | None:
    question = turn.question
    if question is None or answer is None:
        return None
    images = tuple((name, image.mime) for name, image in question.images.items() if with_images)
    at, user = turn.lease.now, turn.first.sender
    return Json(PastTurn(at, user, question.text, redact(answer), images, quotes=question.quotes))
