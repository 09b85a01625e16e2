"""What an adapter's author supplies: control over a loopback server that plays the platform."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any, ClassVar, Literal

from chatlane.adapter import AdapterState, BotAdapter
from chatlane.environment import Environment
from chatlane.messages import File
from chatlane.text import Style

Feature = Literal[
    "settings",  # the entry point reads `settings`, and gives None without them
    "credentials",  # the server turns down `wrong_credentials`
    "users",  # several users, each with a private chat
    "groups",  # `group`, `Post.mention`
    "threads",  # `thread`
    "quotes",  # `Post.reply_to`
    "anchors",  # `Shown.reply_to`
    "bots",  # `Post.by_bot`
    "attachments",  # `Post.file`
    "files",  # `Shown.files`
    "buttons",  # `Shown.buttons`, `press`. Without it, the commands must be in the text
    "formatting",  # `Shown.styled`
    "typing",  # `is_working`
    "edits",  # `edit`
    "redelivery",  # `redeliver`
    "replay",  # a message that was never confirmed, or came while the bot was away, is not lost
    "deduplication",  # the platform drops a second send with the same `Delivery.key`
]

Failure = Literal[
    "unreachable",  # every connection is dropped, and new ones are refused
    "unavailable",  # sends, typing and downloads get a passing error, such as 503
    "rate_limited",  # sends and typing are told to wait `RETRY_AFTER_S`
    "unanswered",  # sends are carried out, but the connection drops before the answer
    "forbidden",  # the bot may no longer write to the chat
    "revoked",  # the credentials have stopped working
]

RETRY_AFTER_S = 120


@dataclass(frozen=True)
class Post:
    """A message for the bot to receive."""

    text: str
    """As the user sees it. A command reads `/name arguments`: send it in the platform's style."""
    user: str = "Ada"
    mention: bool = False
    """Put a mention of the bot in front of the text."""
    reply_to: str | None = None
    """An id from `say`, or a `Shown.id`."""
    file: File | None = None
    by_bot: bool = False
    """The author is another bot."""


@dataclass(frozen=True)
class Shown:
    """A message from the bot, as a user's app shows it."""

    text: str
    """With markup and escapes resolved."""
    id: str = ""
    styled: Sequence[tuple[Style, str]] = ()
    """Each style, with the text that it covers."""
    reply_to: str | None = None
    """The id from `say` of the message that it quotes, or whose thread it is in."""
    buttons: Sequence[str] = ()
    """Their labels."""
    files: Sequence[bytes] = field(default=(), repr=False)
    pings: bool = False
    """Its text would notify somebody."""
    previews: bool = False
    """The platform would fetch a link in it."""


class Harness(ABC):
    """Made anew for each test. A chat is any object that the harness chooses.

    Checks that need an undeclared feature or failure are skipped, and its methods never called.
    """

    platform: ClassVar[str]
    """The name of the entry point."""
    features: ClassVar[Collection[Feature]] = ()
    failures: ClassVar[Collection[Failure]] = ()
    max_chars: ClassVar[int | None] = None
    """The longest message. The server should also refuse by the platform's own measure."""
    names_retry_after: ClassVar[bool] = True
    """False if the platform's rate limit does not say how long to wait."""
    patience_s: ClassVar[float] = 30
    """How long to wait for something that should happen."""

    settings: Mapping[str, str] = {}
    """The variables that point the adapter at this server. Set them in `serve`."""
    wrong_credentials: Mapping[str, str] = {}
    """Laid over `settings`: well-formed, but unknown to the server."""
    secrets: Collection[str] = ()
    """Values, right or wrong, that may appear in no event, outcome, error or log."""

    @abstractmethod
    def serve(self) -> AbstractAsyncContextManager[object]:
        """Run the server for the length of the block."""

    def create(self, env: Environment, state: AdapterState) -> BotAdapter[Any] | None:
        points = entry_points(group="chatlane.adapters", name=self.platform)
        assert points, f"Install the package that has the entry point {self.platform!r}."
        adapter: BotAdapter[Any] | None = points[self.platform].load()(env, state)
        return adapter

    async def connected(self) -> None:
        """Return once a running adapter would hear `say`. Needless if the server queues."""
        return

    @abstractmethod
    def private_chat(self, user: str) -> Any:
        """That user's chat with the bot."""

    def group(self) -> Any:
        """A new group, in which the bot sees every message."""
        raise NotImplementedError

    def thread(self, group: Any) -> Any:
        """A new thread or topic."""
        raise NotImplementedError

    @abstractmethod
    async def say(self, chat: Any, post: Post) -> str:
        """Post the message without waiting for the bot, and return an id for it."""

    async def edit(self, chat: Any, message: str, text: str) -> None:
        """Have Ada change the text of her message from `say`."""
        raise NotImplementedError

    async def redeliver(self, chat: Any, message: str) -> None:
        """Deliver a message from `say` again, as the platform might."""
        raise NotImplementedError

    async def press(self, chat: Any, message: Shown, label: str, user: str) -> None:
        raise NotImplementedError

    @abstractmethod
    def shown(self, chat: Any) -> Sequence[Shown]:
        """The bot's messages that remain in the chat, oldest first."""

    def is_working(self, chat: Any) -> bool:
        """Whether the chat has been shown typing or a preview."""
        raise NotImplementedError

    def failing(self, failure: Failure, chat: Any) -> AbstractAsyncContextManager[object]:
        """Fail in this way for the length of the block."""
        raise NotImplementedError
