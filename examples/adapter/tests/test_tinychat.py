from contextlib import asynccontextmanager

from tinychat_server import TinychatServer

from chatlane.testing import RETRY_AFTER_S, Conformance, Harness, Shown

REFUSALS = {
    "unavailable": {"status": 503},
    "rate_limited": {"status": 429, "headers": {"Retry-After": str(RETRY_AFTER_S)}},
    "forbidden": {"status": 403},
    "revoked": {"status": 401},
}


class TinychatHarness(Harness):
    platform = "tinychat"
    features = ("settings", "credentials", "users", "replay", "deduplication")
    failures = ("unreachable", "unanswered", *REFUSALS)
    max_chars = 1000
    secrets = (TinychatServer.token, "tiny-wrong-token")

    @asynccontextmanager
    async def serve(self):
        async with TinychatServer() as self.server:
            self.settings = self.server.env
            self.wrong_credentials = {"TINYCHAT_TOKEN": "tiny-wrong-token"}
            yield

    def private_chat(self, user):
        return user

    async def say(self, chat, post):
        return str(self.server.say(chat, post.text))

    def shown(self, chat):
        return [Shown(text) for text in self.server.shown[chat]]

    @asynccontextmanager
    async def failing(self, failure, chat):
        if failure == "unreachable":
            async with self.server.unreachable():
                yield
            return
        self.server.refusal = REFUSALS.get(failure)
        self.server.drops_answers = failure == "unanswered"
        yield
        self.server.refusal, self.server.drops_answers = None, False


class TestTinychat(Conformance):
    harness = TinychatHarness
