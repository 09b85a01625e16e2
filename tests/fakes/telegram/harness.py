"""The fake Telegram behind the interface that all platforms' fakes share."""

from contextlib import asynccontextmanager
from typing import get_args

from chatlane.testing import RETRY_AFTER_S, Failure, Feature, Harness, Shown
from tests.fakes.telegram import FakeTelegram, Fault
from tests.fakes.telegram.formatting import covered

FAULTS = {
    "unavailable": Fault.html(503),
    "rate_limited": Fault.flood(RETRY_AFTER_S),
    "unanswered": Fault.disconnect(accepted=True),
    "forbidden": Fault.refuse(403, "Forbidden: bot was blocked by the user"),
    "revoked": Fault.refuse(401, "Unauthorized"),
}
FAILING_METHODS = ("sendMessage", "sendChatAction", "sendMessageDraft", "file")
WRONG_TOKEN = "7000000001:AAWrongTokenWrongTokenWrongToken_01"


class TelegramHarness(Harness):
    """A chat is a `Chat` and a topic."""

    platform = "telegram"
    features = frozenset(get_args(Feature)) - {"deduplication"}
    failures = get_args(Failure)
    max_chars = 4096
    secrets = tuple(token.partition(":")[2] for token in (FakeTelegram.token, WRONG_TOKEN))

    @asynccontextmanager
    async def serve(self):
        self.people, self.updates, self.topics = {}, {}, 0
        async with FakeTelegram() as self.telegram:
            self.settings = self.telegram.env | {"TELEGRAM_RATE_LIMIT": "30"}
            self.wrong_credentials = {"TELEGRAM_BOT_TOKEN": WRONG_TOKEN}
            yield

    def person(self, name, **profile):
        if name not in self.people:
            self.people[name] = self.telegram.user(name, **profile)
        return self.people[name]

    def private_chat(self, user):
        return self.person(user).chat, None

    def group(self):
        return self.telegram.group(bot_is_admin=True), None

    def thread(self, group):
        self.topics += 1
        return group[0], 1000 + self.topics

    async def say(self, chat, post):
        person = self.person(post.user, is_bot=post.by_bot).inside(*chat)
        text = f"@{self.telegram.username} {post.text}" if post.mention else post.text
        original = post.reply_to and {"message": chat[0].history[int(post.reply_to)]}
        if not (file := post.file):
            update = person.says(text, reply_to=original)
        elif file.mime.startswith("image/"):
            update = person.sends_photo(file.data, text)
        elif file.mime.startswith("audio/"):
            update = person.sends_voice(file.data, caption=text)
        else:
            update = person.sends_document(file.name, file.data, file.mime, caption=text)
        self.updates[message := str(update["message"]["message_id"])] = update
        return message

    async def edit(self, chat, message, text):
        self.person("Ada").edits(self.updates[message], text)

    async def redeliver(self, chat, message):
        self.telegram.redeliver(self.updates[message])

    async def press(self, chat, message, label, user):
        (seen,) = (m for m in chat[0].messages if str(m.message["message_id"]) == message.id)
        self.person(user).inside(*chat).presses(seen, label)

    def shown(self, chat):
        return [
            Shown(
                seen.text,
                id=str(seen.message["message_id"]),
                styled=[(entity["type"], covered(seen.text, entity)) for entity in seen.entities],
                reply_to=seen.reply_to and str(seen.reply_to),
                buttons=list(seen.buttons),
                files=[seen.data] if seen.data else [],
                pings=bool(seen.pings),
                previews=not seen.params.get("link_preview_options", {}).get("is_disabled"),
            )
            for seen in chat[0].messages
            if seen.topic == chat[1]
        ]

    def is_working(self, chat):
        return bool(chat[0].typing or chat[0].drafts)

    @asynccontextmanager
    async def failing(self, failure, chat):
        if failure == "unreachable":
            async with self.telegram.unreachable():
                yield
            return
        rules = [self.telegram.fail(name, FAULTS[failure], times=None) for name in FAILING_METHODS]
        yield
        for rule in rules:
            rule.lift()
