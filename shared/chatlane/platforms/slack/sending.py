"""Everything that the bot shows in a chat: messages, files, its status and previews."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from chatlane.adapter import AdapterState, Delivery
from chatlane.messages import Activity, Button, File
from chatlane.platforms.calls import CallError
from chatlane.platforms.decoding import decoded
from chatlane.platforms.outbound import Outbound
from chatlane.platforms.parts import REPEAT_MARK, Part
from chatlane.platforms.previews import stop_value
from chatlane.platforms.slack.aiming import note_request
from chatlane.platforms.slack.api import Api
from chatlane.platforms.slack.formatting import Json, chunks_of, rich_text, summary_of
from chatlane.platforms.slack.ids import Address
from chatlane.platforms.slack.schema import Message
from chatlane.platforms.slack.threads import NOTICE_BLOCK
from chatlane.text import Document, parse_markdown

WORKING = "Thinking…"
_PREVIEW_BLOCK = "chatlane-preview"
_MAX_LABEL = 75
_SHORTEST_HALVED = 256
# What tells arguments from the rest of the sentence: a keyword, a PLACEHOLDER, or an id or zone.
_ARGUMENT = r"all|confirm|on|off|add|edit|delete|clear|cancel|[A-Z]+|\w*[\d/][\w/]*"
_COMMAND = re.compile(rf"(?<!\S)/([a-z]+(?: (?:{_ARGUMENT}))*)(?![\w/])")
# Slack would fetch a URL that the model wrote, and the URL can carry the chat's contents.
_INERT = {"unfurl_links": False, "unfurl_media": False, "mrkdwn": False, "parse": "none"}


class SlackOutbound(Outbound):
    def __init__(self, api: Api, state: AdapterState) -> None:
        super().__init__(state)
        self._api, self._state = api, state

    def has_previews(self, channel: str) -> bool:
        return Address.parse(channel).is_direct

    async def probe(self) -> None:
        await self._api.call("auth.test")

    async def post(self, part: Part, delivery: Delivery) -> None:
        """The anchor is not used: in a group, the channel is the question's thread."""
        address = Address.parse(delivery.channel)
        if isinstance(chunk := part.payload, File):
            await self._upload(address, chunk, delivery.repeat)
            return
        await note_request(self._state, address, part.buttons)
        try:
            await self._post(
                address, summary_of(chunk), _blocks(part, chunk, address, delivery.repeat)
            )
        except CallError as error:
            if error.code == "msg_blocks_too_long" and len(chunk.text) >= _SHORTEST_HALVED:
                pieces = chunks_of(chunk, len(chunk.text) * 2 // 3)
            elif error.code == "invalid_blocks" and chunk.spans:
                pieces = chunks_of(Document(chunk.unlink(lambda _: False).text))
            else:
                raise
            await self._post_instead(part, pieces, delivery)

    async def indicate(self, channel: str, activity: Activity) -> None:
        address = Address.parse(channel)
        # Slack has no typing for bots, and a status only in threads.
        if address.is_direct and not activity.ended and (activity.text or not address.thread):
            await self.previews.show(channel, activity)
        elif address.thread:
            await self._api.call(
                "assistant.threads.setStatus",
                channel_id=address.conversation,
                thread_ts=address.thread,
                status="" if activity.ended else "is thinking…",
            )

    async def post_preview(self, channel: str, activity: Activity) -> str:
        return await self._post(Address.parse(channel), WORKING, _preview(activity))

    async def edit_preview(self, channel: str, message: str, activity: Activity) -> None:
        target = {"channel": Address.parse(channel).conversation, "ts": message}
        await self._api.call("chat.update", **target, text=WORKING, blocks=_preview(activity))

    async def delete(self, channel: str, message: str) -> None:
        await self._api.call("chat.delete", channel=Address.parse(channel).conversation, ts=message)

    async def find_previews(self, channel: str) -> list[str]:
        conversation, thread = Address.parse(channel)
        if thread:
            replies = self._api.items(
                "conversations.replies", "messages", channel=conversation, ts=thread
            )
            latest = [raw async for raw in replies]
        else:
            page = await self._api.call("conversations.history", channel=conversation, limit=50)
            latest = page["messages"]
        messages = filter(None, (decoded(raw, Message) for raw in latest))
        return [m.ts for m in messages if any(b.block_id == _PREVIEW_BLOCK for b in m.blocks)]

    async def _post(self, address: Address, summary: str, blocks: list[Json]) -> str:
        posted = await self._api.call(
            "chat.postMessage",
            channel=address.conversation,
            thread_ts=address.thread,
            text=summary,
            blocks=blocks,
            **_INERT,
        )
        return str(posted["ts"])

    async def _post_instead(self, part: Part, pieces: list[Document], delivery: Delivery) -> None:
        for position, piece in enumerate(pieces, 1):
            buttons = part.buttons if position == len(pieces) else ()
            try:
                await self.post(replace(part, payload=piece, buttons=buttons), delivery)
            except CallError as error:
                if position > 1 and error.may_pass:  # The next attempt repeats a piece.
                    raise CallError("unanswered", str(error)) from None
                raise

    async def _upload(self, address: Address, file: File, repeat: bool) -> None:
        try:
            ticket = await self._api.call(
                "files.getUploadURLExternal", filename=file.name, length=len(file.data)
            )
            await self._api.upload(ticket["upload_url"], file.data)
        except CallError as error:
            raise error.before_sending() from None
        await self._api.call(
            "files.completeUploadExternal",
            files=[{"id": ticket["file_id"]}],
            channel_id=address.conversation,
            thread_ts=address.thread,
            initial_comment=REPEAT_MARK if repeat else None,
        )


def _blocks(part: Part, chunk: Document, address: Address, repeat: bool) -> list[Json]:
    blocks = [rich_text(chunk) | ({"block_id": NOTICE_BLOCK} if part.is_notice else {})]
    if part.buttons:
        blocks.append(_actions(part.buttons))
    elif part.is_notice and (command := _COMMAND.search(chunk.text)):
        # Slack's apps keep a message that starts with a slash for themselves.
        slash = "" if address.thread else f"type /chatlane {command[1]}, or "
        blocks.append(_small(f"In Slack, {slash}mention me and add /{command[1]}."))
    if repeat:
        blocks.append(_small(REPEAT_MARK))
    return blocks


def _preview(activity: Activity) -> list[Json]:
    """It holds no links, because an edit cannot turn their previews off."""
    chunks = chunks_of(parse_markdown(activity.text)) or [Document(WORKING)]
    stop = _actions([Button("Stop", stop_value(activity))]) | {"block_id": _PREVIEW_BLOCK}
    return [rich_text(chunks[-1], links=False), stop]


def _actions(buttons: Sequence[Button]) -> Json:
    elements = [
        {"type": "button", "text": _plain(button.label[:_MAX_LABEL]), "value": button.command}
        for button in buttons
    ]
    return {"type": "actions", "elements": elements}


def _small(text: str) -> Json:
    return {"type": "context", "elements": [_plain(text)]}


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}
