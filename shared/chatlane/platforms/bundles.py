"""Finds the messages that a user sent as one.

They are an album, a paste that the user's app split, or forwards and the comment on them.
"""

import re
from collections.abc import Sequence

from cachetools import LRUCache, TTLCache
from msgspec import Struct, field
from msgspec.structs import replace

from chatlane.messages import Event, InboundMessage

GAP_S = 2
"""The longest time between two parts, by the platform's clock."""
_REMEMBERED = 4096
_MOST_OVERHEARD = 100
_COMMAND = re.compile(r"/(?!ask\b)\w+(?!\S)", re.ASCII)


class Piece(Struct, frozen=True):
    """A message, with what its platform says about its neighbours."""

    message: InboundMessage
    number: int
    """Grows with each message in its chat."""
    album: str = ""
    may_be_cut: bool = False
    """It is so long that the user's app may have split a paste here."""

    @property
    def is_forward(self) -> bool:
        return self.message.forwarded_from is not None

    @property
    def is_open(self) -> bool:
        """Whether more may follow. No platform marks the last part."""
        return bool(self.album) or self.may_be_cut or self.is_forward


class _Bundle(Struct):
    """Every message is in one, most of them alone."""

    id: str
    addressed: bool = False
    size: int = 0
    file_owners: dict[str, str] = field(default_factory=dict)


class _Latest(Struct, frozen=True):
    """A writer's last message."""

    bundle: _Bundle
    number: int
    sent_at: float
    takes_text: bool


class Bundler:
    """Gives the same bundles when the platform delivers a part again."""

    def __init__(self) -> None:
        self._bundles: LRUCache[str, _Bundle] = LRUCache(_REMEMBERED)
        """By the event id of each part, and by an album's id."""
        self._latest: LRUCache[tuple[str, str], _Latest] = LRUCache(_REMEMBERED)
        self._overheard: TTLCache[str, dict[str, InboundMessage]] = TTLCache(256, ttl=60)

    def bundle(self, batch: Sequence[Piece | Event]) -> list[Event]:
        # Two passes, because the mention may be in the last part.
        bundles = [self._join(item) if isinstance(item, Piece) else None for item in batch]
        events: list[Event] = []
        for item, bundle in zip(batch, bundles, strict=True):
            if not isinstance(item, Piece):
                events.append(item)
            elif bundle and (item.is_open or bundle.size > 1):
                events += self._as_part(item, bundle)
            else:
                events.append(item.message)
        return events

    def _join(self, piece: Piece) -> _Bundle | None:
        message = piece.message
        writer = (message.channel, message.sender)
        if known := self._bundles.get(message.event_id):
            return known
        latest = self._latest.pop(writer, None)
        if not (piece.is_forward or piece.album) and _COMMAND.match(message.text):
            return None
        album = f"{message.channel}:album:{piece.album}" if piece.album else ""
        bundle = self._bundles.get(album) if album else None
        if bundle is None:
            continues = latest and _continues(latest, piece)
            bundle = latest.bundle if latest and continues else _Bundle(album or message.event_id)
        if album:
            self._bundles[album] = bundle
        self._bundles[message.event_id] = bundle
        bundle.size += 1
        bundle.addressed |= message.addressed
        takes_text = piece.may_be_cut or piece.is_forward
        self._latest[writer] = _Latest(bundle, piece.number, message.sent_at or 0, takes_text)
        return bundle

    def _as_part(self, piece: Piece, bundle: _Bundle) -> list[Event]:
        message = piece.message
        # Each part of a reply would bring the quoted file again.
        owner_of = bundle.file_owners.setdefault
        attachments = tuple(
            file
            for file in message.attachments
            if not file.quoted or owner_of(file.ref, message.event_id) == message.event_id
        )
        part = replace(
            message,
            attachments=attachments,
            addressed=True,
            bundle=bundle.id,
            more_may_follow=piece.is_open,
        )
        if bundle.addressed:
            earlier = self._overheard.get(bundle.id, {}) if message.addressed else {}
            return [*earlier.values(), part]
        # The mention may yet come. This part is then handed over again, under its real id.
        overheard = self._overheard.setdefault(bundle.id, {})
        if len(overheard) < _MOST_OVERHEARD:
            overheard[part.event_id] = part
        return [replace(part, addressed=False, event_id=f"{part.event_id}:overheard")]


def _continues(latest: _Latest, piece: Piece) -> bool:
    message = piece.message
    is_soon = piece.number > latest.number and (message.sent_at or 0) - latest.sent_at <= GAP_S
    is_text = bool(message.text) and not message.attachments
    return is_soon and (piece.is_forward or (latest.takes_text and is_text))
