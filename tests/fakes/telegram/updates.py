"""Updates wait here until the bot confirms them, by polling or through its webhook."""

import asyncio
import contextlib
import re
from urllib.parse import urlsplit

import aiohttp

from tests.fakes.telegram.faults import ApiError, bad_request
from tests.fakes.telegram.waiting import Changes

MAX_POLL_S = 50
REDELIVERY_S = 0.1


class UpdateQueue:
    def __init__(self):
        self.pending = []
        self.next_id = 1000
        self.allowed = []  # persists between calls; empty means every kind
        self.webhook = None  # the parameters of setWebhook
        self.webhook_error = {}  # last_error_date and last_error_message
        self.webhook_statuses = []  # the answer to each delivery; None if there was none
        self.conflicts = 0
        self.changes = Changes()
        self._poller = None
        self._courier = None

    def push(self, update):
        if self.allowed and update.keys().isdisjoint(self.allowed):
            return update
        update = update | {"update_id": self.next_id}
        self.next_id += 1
        self.pending.append(update)
        self.changes.notify()
        return update

    async def poll(self, params, is_connected):
        if self.webhook:
            raise ApiError(
                409,
                "Conflict: can't use getUpdates method while webhook is active; "
                "use deleteWebhook to delete the webhook first",
            )
        self.allowed = params.get("allowed_updates", self.allowed)
        # Like Telegram, ignore an offset that is far ahead of the queue.
        if (offset := params.get("offset", 0)) <= self.next_id + 10:
            self.pending = [u for u in self.pending if u["update_id"] >= offset]
        self._poller = me = object()
        self.changes.notify()
        with contextlib.suppress(TimeoutError):
            await self.changes.until(
                lambda: self.pending or self._poller is not me,
                min(params.get("timeout", 0), MAX_POLL_S),
            )
        if self._poller is not me:
            self.conflicts += is_connected()
            raise ApiError(
                409,
                "Conflict: terminated by other getUpdates request; "
                "make sure that only one bot instance is running",
            )
        return self.pending[: min(params.get("limit", 100), 100)]

    def set_webhook(self, params):
        if url := params.get("url"):
            # Like a self-hosted server, this one takes plain HTTP. It calls only loopback.
            if urlsplit(url).hostname != "127.0.0.1":
                raise bad_request("bad webhook: Failed to resolve host")
            if not re.fullmatch(r"[A-Za-z0-9_-]{0,256}", params.get("secret_token", "")):
                raise bad_request("secret token contains unallowed characters")
        self.close()
        self.allowed = params.get("allowed_updates", self.allowed)
        if params.get("drop_pending_updates"):
            self.pending = []
        if url:
            self.webhook = params
            self._courier = asyncio.create_task(self._deliver(url, params.get("secret_token")))
        self.changes.notify()
        return True

    def close(self):
        self._poller = self.webhook = None
        self.changes.notify()
        if self._courier:
            self._courier.cancel()

    async def _deliver(self, url, secret):
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret} if secret else {}
        async with aiohttp.ClientSession(headers=headers) as session:
            while True:
                update = (await self.changes.until(lambda: self.pending, None))[0]
                try:
                    async with session.post(url, json=update) as response:
                        status = response.status
                except (aiohttp.ClientError, TimeoutError):
                    status = None
                self.webhook_statuses.append(status)
                if delivered := status is not None and 200 <= status < 300:
                    self.pending.remove(update)
                self.changes.notify()
                await asyncio.sleep(0 if delivered else REDELIVERY_S)
