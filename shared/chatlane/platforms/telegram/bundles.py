"""Finds the messages that a user sent as one: an album, or a paste that their app split."""

from dataclasses import dataclass, field

from cachetools import LRUCache, TTLCache
from msgspec.structs import replace

from chatlane.messages import Event, InboundMessage
from chatlane.platforms.telegram.events import COMMAND
from chatlane.platforms.telegram.schema import Message
from chatlane.text import utf16_length

# Apps cut at a paragraph or a word in the second half of Telegram's 4,096 characters.
LONG_TEXT = 2000
PASTE_GAP_S = 2
_REMEMBERED = 4096
_ALBUM_SIZE = 10


@dataclass(slots=True)
class _Bundle:
    id: str
    addressed: bool = False
    last_number: int = 0
    last_date: int = 0
    file_owners: dict[str, str] = field(default_factory=dict)


class Bundler:
    """Gives the same result when Telegram delivers a part again."""

    def __init__(self) -> None:
        self._bundles: LRUCache[str, _Bundle] = LRUCache(_REMEMBERED)
        """By an album's id, and by the event id of each part of a paste."""
        self._open_pastes: LRUCache[tuple[str, str], _Bundle] = LRUCache(_REMEMBERED)
        self._overheard: TTLCache[str, dict[str, InboundMessage]] = TTLCache(256, ttl=60)

    def bundle(self, batch: list[tuple[Event, Message | None]]) -> list[Event]:
        # Two passes, because the mention may be in the last part.
        bundles = [
            self._join(event, message) if message and isinstance(event, InboundMessage) else None
            for event, message in batch
        ]
        events: list[Event] = []
        for (event, message), bundle in zip(batch, bundles, strict=True):
            if bundle and message and isinstance(event, InboundMessage):
                events += self._as_part(event, message, bundle)
            else:
                events.append(event)
        return events

    def _join(self, event: InboundMessage, message: Message) -> _Bundle | None:
        bundle: _Bundle | None
        if message.media_group_id:
            album = f"{event.channel}:album:{message.media_group_id}"
            bundle = self._bundles.setdefault(album, _Bundle(album))
        else:
            bundle = self._bundles.get(event.event_id) or self._join_paste(event, message)
        if bundle and event.addressed:
            bundle.addressed = True
        return bundle

    def _join_paste(self, event: InboundMessage, message: Message) -> _Bundle | None:
        writer = (event.channel, event.sender)
        paste = self._open_pastes.get(writer)
        if paste and message.message_id > paste.last_number:
            del self._open_pastes[writer]
        if not (paste and _continues(paste, event, message)):
            paste = _Bundle(event.event_id) if _is_long(message) else None
        if paste:
            paste.last_number, paste.last_date = message.message_id, message.date
            self._bundles[event.event_id] = paste
            if _is_long(message):
                self._open_pastes[writer] = paste
        return paste

    def _as_part(self, event: InboundMessage, message: Message, bundle: _Bundle) -> list[Event]:
        attachments = event.attachments
        if event.quote:  # each part of a reply would bring the quoted file again
            owner_of = bundle.file_owners.setdefault
            attachments = tuple(
                a for a in attachments if owner_of(a.ref, event.event_id) == event.event_id
            )
        part = replace(
            event,
            attachments=attachments,
            addressed=True,
            bundle=bundle.id,
            more_may_follow=bool(message.media_group_id) or _is_long(message),
        )
        if bundle.addressed:
            earlier = self._overheard.get(bundle.id, {}) if event.addressed else {}
            return [*earlier.values(), part]
        # The mention may yet come. This part is then handed over again, under its real id.
        overheard = self._overheard.setdefault(bundle.id, {})
        if len(overheard) < _ALBUM_SIZE:
            overheard[part.event_id] = part
        return [replace(part, addressed=False, event_id=f"{part.event_id}:overheard")]


def _is_long(message: Message) -> bool:
    return utf16_length(message.text) >= LONG_TEXT


def _continues(paste: _Bundle, event: InboundMessage, message: Message) -> bool:
    is_command = event.forwarded_from is None and COMMAND.match(event.text)
    is_next = message.message_id > paste.last_number
    is_soon = message.date - paste.last_date <= PASTE_GAP_S
    return bool(message.text) and not is_command and is_next and is_soon
