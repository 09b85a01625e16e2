"""Turns what a user sent into what the model reads."""

from dataclasses import dataclass, field

from chatlane.broker.database import Database
from chatlane.broker.downloads import file_id
from chatlane.messages import Attachment, InboundMessage
from chatlane.store.media import read_file
from chatlane.worker.models.base import Image
from chatlane.worker.turn import CannotAnswerError, Turn

NOUNS = {"image": "the image", "audio": "the recording", "document": "the file"}


@dataclass
class Question:
    text: str
    """With its speaker, quote and origin."""
    own_words: str
    """What the planner routes on."""
    images: dict[str, Image] = field(default_factory=dict)
    """By file id."""
    problems: list[str] = field(default_factory=list)
    """Files that are left out, explained for the user."""


async def read_question(database: Database, turn: Turn) -> Question:
    own_words = "\n".join(message.text for message in turn.messages if message.text)
    question = Question(_framed(turn.first, own_words), own_words)
    files = [
        (file_id(entry, position), attachment)
        for entry, message in zip(turn.lease.entries, turn.messages, strict=True)
        for position, attachment in enumerate(message.attachments)
    ]
    for name, attachment in files:
        content = await read_file(database, name)
        if isinstance(content, str):
            question.problems.append(_problem(attachment, content))
        elif attachment.kind == "image":
            question.images[name] = Image(attachment.mime or "image/jpeg", content)
        else:
            question.problems.append(_problem(attachment, "only images can be read"))
    if files and len(question.problems) == len(files):
        raise CannotAnswerError("\n".join(dict.fromkeys(question.problems)))
    return question


def _problem(attachment: Attachment, reason: str) -> str:
    return f"I could not read {attachment.name or NOUNS[attachment.kind]}: {reason.rstrip('.')}."


def _framed(message: InboundMessage, words: str) -> str:
    lines = []
    if quote := message.quote:
        author = "you" if quote.from_bot else quote.author or "someone"
        lines.append(f"[In reply to {author}]")
        lines.extend(f"> {line}" for line in quote.text.splitlines())
        lines.append("")
    if message.forwarded_from is not None:
        lines.append(f"[Forwarded from {message.forwarded_from or 'someone'}]")
    if message.unreadable:
        lines.append(f"[Sent with {message.unreadable}, which you cannot see]")
    speaker = f"{message.sender_name or 'Someone'}: " if message.is_group else ""
    return "\n".join([*lines, speaker + words]).strip()
