"""Turns what a user sent into what the model reads."""

from msgspec import Struct, field

from chatlane.features.history.turns import Quotation
from chatlane.features.media import file_id, read_file
from chatlane.messages import Attachment
from chatlane.secrets import redact
from chatlane.worker.framing import framed, quotes_of
from chatlane.worker.journal import Journal, Read
from chatlane.worker.models.base import Image
from chatlane.worker.reading import Reader, UnreadableError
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

    def __init__(self, reader: Reader, journal: Journal) -> None:
        self._journal = journal
        self._reader = reader

    async def read(self, turn: Turn) -> Question:
        """A file that cannot be read becomes a notice. If that is all of them, the turn ends."""
        typed, spoken = [message.text for message in turn.messages if message.text], []
        images, documents, problems = {}, [], []
        files = [
            (file_id(entry, position), attachment)
            for entry, message in zip(turn.lease.entries, turn.messages, strict=True)
            for position, attachment in enumerate(message.attachments)
        ]
        for name, attachment in files:
            label = attachment.name or NOUNS[attachment.kind]
            try:
                content = await self._content(turn, name, attachment)
            except UnreadableError as error:
                problems.append(f"I could not read {label}: {str(error).rstrip('.')}.")
                continue
            if isinstance(content, Image):
                images[name] = content
            elif attachment.kind == "audio":
                spoken.append(content)
            else:
                documents.append(f"[Start of {label}]\n{content}\n[End of {label}]")
        has_own = any(not a.quoted for message in turn.messages for a in message.attachments)
        if has_own and len(problems) == len(files):
            raise CannotAnswerError(
                "\n".join(dict.fromkeys(problems)), "its files could not be read"
            )
        hidden = (message.notice for message in turn.messages if message.notice)
        turn.notices.extend(dict.fromkeys([*hidden, *problems]))
        own_words = "\n".join([*typed, *spoken])
        text = "\n\n".join([*documents, framed(turn.messages, spoken)]).strip()
        return Question(text, own_words, quotes_of(turn.messages), images)

    async def _content(self, turn: Turn, name: str, attachment: Attachment) -> str | Image:
        for step in self._journal.read(turn):
            if isinstance(step, Read) and step.file == name:
                return step.text
        data = await read_file(turn.database, name)
        if isinstance(data, str):
            raise UnreadableError(data)
        content = await self._reader.read(attachment, data)
        if isinstance(content, str):
            content = redact(content)
            await self._journal.write(turn, Read(name, content))
        return content
