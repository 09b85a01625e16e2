"""Turns what a user sent into what the model reads."""

from msgspec import Struct, field

from chatlane.features.history.turns import Quotation
from chatlane.worker.budget import Budget
from chatlane.worker.framing import framed, quotes_of
from chatlane.worker.journal import Journal
from chatlane.worker.models.base import Image
from chatlane.worker.reading import Reader
from chatlane.worker.reading.attachments import read_attachments
from chatlane.worker.state import CannotAnswerError, Turn

NOUNS = {"image": "the image", "audio": "the recording", "document": "the file"}


class Question(Struct):
    text: str
    """With its speaker, its origin and the text of its files."""
    own_words: str
    """Typed or spoken. The planner routes on these."""
    quotes: tuple[Quotation, ...] = ()
    images: dict[str, Image] = field(default_factory=dict)
    """By file id."""

    @property
    def quote(self) -> str:
        return "".join(quotation.text for quotation in self.quotes)


class QuestionReader:
    """Reads a turn's text and files. What it reads is journalled, so a retry does not pay again."""

    def __init__(self, reader: Reader, journal: Journal, budget: Budget) -> None:
        self._budget = budget
        self._journal = journal
        self._reader = reader

    async def read(self, turn: Turn) -> Question:
        """A file that cannot be read becomes a notice. If that is all of them, the turn ends."""
        self._budget.check(turn)
        typed, spoken = [message.text for message in turn.messages if message.text], []
        images, documents, problems = {}, [], []
        quotes = list(quotes_of(turn.messages))
        files = await read_attachments(turn, self._reader, self._journal, self._budget)
        for file in files:
            label = file.attachment.name or NOUNS[file.attachment.kind]
            images.update(file.images)
            if file.problem:
                problems.append(f"I could not read {label}: {file.problem.rstrip('.')}.")
            elif file.attachment.quoted and not file.text:
                quotes.append(Quotation(f"[Attached: {label}]\n\n", file.attachment.sender))
            elif file.attachment.quoted:
                text = f"[Start of {label}, which is quoted]\n{file.text}\n[End of {label}]\n\n"
                quotes.append(Quotation(text, file.attachment.sender))
            elif file.attachment.kind == "audio":
                spoken.append(file.text)
            elif file.text:
                documents.append(f"[Start of {label}]\n{file.text}\n[End of {label}]")
        has_own = any(not file.attachment.quoted for file in files)
        has_other_message = any(m.text and not m.attachments for m in turn.messages)
        if has_own and len(problems) == len(files) and not has_other_message:
            raise CannotAnswerError(
                "\n".join(dict.fromkeys(problems)), "its files could not be read"
            )
        hidden = (message.notice for message in turn.messages if message.notice)
        turn.notices.extend(dict.fromkeys([*hidden, *problems]))
        own_words = "\n".join([*typed, *spoken])
        text = "\n\n".join([*documents, framed(turn.messages, spoken)]).strip()
        return Question(text, own_words, tuple(quotes), images)
