"""Daily token caps. They are checked before each model call, so calls in flight may pass them."""

from chatlane.db.database import Database
from chatlane.features.access.store import Access
from chatlane.features.usage.store import Used, usage_day
from chatlane.messages import Reply
from chatlane.pipeline.outbox import notify
from chatlane.settings import Settings

WARN_AT = 0.8


class Budget:
    """Says who has reached a cap, and warns the owners of the bot's."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._last_warning = ""

    def refusal(self, used: Used, role: str | None) -> str | None:
        """Why the model may not be asked, for the user."""
        if 0 < (cap := self._settings.user_cap(role)) <= used.user:
            return f"You have reached your daily limit of {cap:,} tokens. It resets at 00:00 UTC."
        if 0 < self._settings.bot_cap <= used.bot:
            return "This bot has reached its daily limit of tokens. It resets at 00:00 UTC."
        return None

    async def warn_owners(self, used: Used) -> None:
        """Once a day when the bot's cap is near, and once when it is reached."""
        cap = self._settings.bot_cap
        if not cap or used.bot < cap * WARN_AT:
            return
        is_reached = used.bot >= cap
        warning = f"cap:{usage_day()}:{'reached' if is_reached else 'near'}"
        if warning == self._last_warning:
            return
        self._last_warning = warning
        text = (
            f"The bot has used {used.bot:,} of its {cap:,} tokens for today. "
            f"{'It' if is_reached else 'At the limit it'} answers nobody until 00:00 UTC. "
            "CHATLANE_DAILY_TOKENS sets the limit."
        )
        for name, user in (await Access(self._database).users()).items():
            if user.role == "owner" and user.channel:
                event_id = f"{warning}:{name}"
                await notify(
                    self._database, user.channel, Reply(text), event_id=event_id, user=name
                )
