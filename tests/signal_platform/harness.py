from contextlib import asynccontextmanager
from typing import get_args

from chatlane.testing import RETRY_AFTER_S, Failure, Feature, Harness, Shown
from tests.fakes.signal import FakeSignal, RpcError
from tests.waiting import eventually

STYLES = {
    "BOLD": "bold",
    "ITALIC": "italic",
    "MONOSPACE": "code",
    "STRIKETHROUGH": "strike",
    "SPOILER": "spoiler",
}
RESULTS = {
    "rate_limited": {"type": "RATE_LIMIT_FAILURE", "retryAfterSeconds": RETRY_AFTER_S},
    "forbidden": {"type": "UNREGISTERED_FAILURE"},
}
FAULTS = {
    "unavailable": RpcError(-3, "Connection closed"),
    "unanswered": "unanswered",
    "revoked": RpcError(-32603, "Failed to send message: Authorization failed!"),
}


class SignalHarness(Harness):
    platform = "signal"
    features = frozenset(get_args(Feature)) - {"threads", "bots", "buttons", "deduplication"}
    failures = get_args(Failure)
    max_chars = 2000
    remembers = True

    @asynccontextmanager
    async def serve(self):
        self.people, self.said = {}, {}
        async with FakeSignal(remembers=self.remembers) as self.signal:
            self.settings = self.signal.env | {"SIGNAL_RATE_LIMIT": "5"}
            self.wrong_credentials = {"SIGNAL_ACCOUNT": "+15550100999"}
            yield

    async def connected(self):
        await eventually(lambda: self.signal.streams)

    def person(self, name):
        if name not in self.people:
            self.people[name] = self.signal.user(name)
        return self.people[name]

    def private_chat(self, user):
        return self.person(user).chat

    def group(self):
        return self.signal.group(self.person("Ada"), self.person("Bob"))

    async def say(self, chat, post):
        originals = self.said | {str(seen.timestamp): seen for seen in chat.messages}
        pieces = (self.signal.me, " ", post.text) if post.mention else (post.text,)
        files = [(post.file.name, post.file.mime, post.file.data)] if post.file else []
        author = self.person(post.user).inside(chat)
        envelope = author.says(*pieces, quote=originals.get(post.reply_to), files=files)
        self.said[message := f"{envelope['sourceUuid']}/{envelope['timestamp']}"] = envelope
        return message

    async def edit(self, chat, message, text):
        self.person("Ada").inside(chat).edits(self.said[message], text)

    async def redeliver(self, chat, message):
        self.signal.push({"envelope": self.said[message]})

    def shown(self, chat):
        # A long text's attachment would be a message over the limit.
        assert all(mime != "text/x-signal-plain" for m in chat.messages for _, mime, _ in m.files)
        return [
            Shown(
                seen.text,
                id=str(seen.timestamp),
                styled=[(STYLES[style], text) for style, text in seen.styled],
                reply_to=seen.quote and "{}/{}".format(*seen.quote),
                files=[data for _, _, data in seen.files],
                pings="mentions" in seen.params,
                previews="previewUrl" in seen.params,
            )
            for seen in chat.messages
        ]

    def is_working(self, chat):
        return any(chat.typing)

    @asynccontextmanager
    async def failing(self, failure, chat):
        if failure == "unreachable":
            async with self.signal.unreachable():
                yield
        elif failure in FAULTS:
            with self.signal.failing(FAULTS[failure]):
                yield
        else:
            account = chat.members[0].account
            before, account.result = account.result, RESULTS[failure]
            yield
            account.result = before
