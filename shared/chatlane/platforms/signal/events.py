"""Turns one envelope into the core's message."""

from collections.abc import Sequence

from cachetools import LRUCache

from chatlane.messages import Attachment, InboundMessage, Quote
from chatlane.platforms.files import attachment_of, without_videos
from chatlane.platforms.signal import ids
from chatlane.platforms.signal.schema import Contact, DataMessage, Envelope, Mention, Quoted

_UNREADABLE = {
    "view_once": "a view-once message",  # Reading it would mean keeping it.
    "sticker": "a sticker",
    "contacts": "a contact",
    "poll_create": "a poll",
    "payment": "a payment",
}
_KNOWN_NAMES = 4096


class EventReader:
    def __init__(self, me: Contact) -> None:
        self._me = me
        # Mentions and quotes carry no name, only a phone number that the model need not see.
        self._names: LRUCache[str | None, str] = LRUCache(_KNOWN_NAMES)

    def read(self, envelope: Envelope) -> InboundMessage | None:
        """None for receipts, typing, edits, reactions, group changes and the like."""
        data, author = envelope.data_message, envelope.source_uuid
        if not (data and author) or self._is_me(envelope.source_number, author):
            return None
        if envelope.source_name:
            self._names[author] = envelope.source_name
        room = ids.room_id(data.group_info.group_id) if data.group_info else None
        channel = room or ids.user_id(author)
        attachments, unreadable = _media_of(data, channel)
        if not (data.message or attachments or unreadable):
            return None
        quote = self._quote(data.quote) if data.quote else None
        is_named = any(self._is_me(mention.number, mention.uuid) for mention in data.mentions)
        message_id = ids.message_id(author, envelope.timestamp)
        return InboundMessage(
            channel=channel,
            event_id=f"{ids.PLATFORM}:{message_id}",
            sender=ids.user_id(author),
            sender_name=envelope.source_name or "",
            message_id=message_id,
            # The author's own clock could be set to slip past the rate limit.
            sent_at=(envelope.server_received_timestamp or 0) / 1000 or None,
            text=self._written_out(data.message or "", data.mentions),
            attachments=attachments,
            unreadable=unreadable,
            room=room,
            addressed=room is None or is_named or bool(quote and quote.from_bot),
            quote=quote,
        )

    def _is_me(self, number: str | None, uuid: str | None) -> bool:
        return number == self._me.number or (uuid is not None and uuid == self._me.uuid)

    def _quote(self, quoted: Quoted) -> Quote:
        text = self._written_out(quoted.text or "", quoted.mentions)
        return Quote(
            text or ("[an attachment]" if quoted.attachments else ""),
            self._names.get(quoted.author_uuid, ""),
            self._is_me(quoted.author_number, quoted.author_uuid),
            ids.user_id(quoted.author_uuid) if quoted.author_uuid else None,
        )

    def _written_out(self, text: str, mentions: Sequence[Mention]) -> str:
        """Each mention's placeholder becomes a name, or goes if it stands for the bot."""
        if not mentions:
            return text
        units = text.encode("utf-16-le")
        edges, names = [0], []
        for mention in sorted(mentions, key=lambda mention: mention.start):
            start, end = 2 * mention.start, 2 * (mention.start + mention.length)
            if edges[-1] <= start < end <= len(units):
                edges += start, end
                is_me = self._is_me(mention.number, mention.uuid)
                names.append("" if is_me else f"@{self._names.get(mention.uuid, 'someone')}")
        first, *rest = (
            units[start:end].decode("utf-16-le", "replace")
            for start, end in zip(edges[::2], [*edges[1::2], len(units)], strict=True)
        )
        pieces = (
            name + after if name else after.lstrip(",:").lstrip(" ")
            for name, after in zip(names, rest, strict=True)
        )
        return (first + "".join(pieces)).strip()


def _media_of(data: DataMessage, channel: str) -> tuple[tuple[Attachment, ...], str | None]:
    for field, description in _UNREADABLE.items():
        if getattr(data, field):
            return (), description
    attachments, unreadable = without_videos(
        attachment_of(
            ids.attachment_ref(channel, f.id), f.content_type or "", f.filename or "", f.size
        )
        for f in data.attachments
        if f.id
    )
    if not all(file.id for file in data.attachments):
        unreadable = "a file that did not arrive"
    return attachments, unreadable
