"""chatlane's services with one thing changed, to show what that thing costs."""

import redis

from benchmarks.contenders.chatlane import Services


class WithoutRecall(Services):
    name = "services without recall"

    async def start(self) -> None:
        bot = self.folder / "bot.toml"
        bot.write_text('[builtin.recall]\ndefaultAction = "defer"\n', encoding="utf-8")
        self.env["CHATLANE_BOT"] = str(bot)
        await super().start()


class WithoutFsync(Services):
    """A power cut would lose messages."""

    name = "services without fsync"

    async def start(self) -> None:
        await super().start()
        with redis.Redis.from_url(self.redis_url) as client:
            client.config_set("appendfsync", "no")


class WithLimits(Services):
    """Pacing, rate limits and caps are all checked, but set too high to hold anything back.

    One has no setting: a chat gets three messages at once, and then one a second.
    """

    name = "services with pacing and caps"
    MOST_TURNS = 3

    async def start(self) -> None:
        self.env |= {
            "TELEGRAM_RATE_LIMIT": "1000000",
            "CHATLANE_USER_RATE_LIMIT": "1000000",
            "CHATLANE_USER_DAILY_TOKENS": "1000000000",
            "CHATLANE_DAILY_TOKENS": "1000000000",
        }
        await super().start()
