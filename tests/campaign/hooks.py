"""Changes that a service applies to itself before it starts, for faults that strike from inside.

The campaign steers them through files in the service's working folder.
"""

import inspect
import os
import pkgutil
import threading
import time
from contextlib import suppress
from functools import wraps
from pathlib import Path

import time_machine

from tests.campaign.assistant import DOOMED

CLOCK_POLL_S = 0.2


class InjectedError(Exception):
    """Stands for a bug in a handler."""


def armed(folder, handler):
    """While this file exists, that kind of handler raises on doomed work."""
    return folder / f"raise-in-{handler}"


def clock_offset(folder, pid):
    """Holds the seconds by which that process's clock is off."""
    return folder / f"clock-{pid}"


class RaisingHandlers:
    METHODS = (
        ("turn", "chatlane.worker.runner", "answer_turn"),
        ("download", "chatlane.platforms.telegram.adapter:TelegramAdapter", "download"),
        ("reply", "chatlane.platforms.telegram.adapter:TelegramAdapter", "split"),
    )

    def apply(self):
        registry = pkgutil.resolve_name("chatlane.pipeline.registry:REGISTRY")
        for handler, owner, name in (
            *(
                (handler, pkgutil.resolve_name(owner), name)
                for handler, owner, name in self.METHODS
            ),
            *(("command", command, "run") for command in registry.commands.values()),
            *(("tool", tool, "run") for tool in registry.tools),
            *(("context", source, "read") for source in registry.context),
            *(("job", job, "run") for job in registry.jobs),
        ):
            # Most owners are frozen dataclasses.
            assign = setattr if inspect.isclass(owner) else object.__setattr__
            assign(owner, name, _raising(handler, getattr(owner, name)))


def _raising(handler, function):
    def strike(arguments):
        is_armed = armed(Path(), handler).exists()
        if is_armed and (handler == "job" or f"{DOOMED} {handler}" in repr(arguments)):
            raise InjectedError(handler)

    def at_once(*arguments, **options):
        strike(arguments)
        return function(*arguments, **options)

    async def when_awaited(*arguments, **options):
        strike(arguments)
        return await function(*arguments, **options)

    return wraps(function)(at_once if handler == "reply" else when_awaited)


class SteppingClock:
    """Moves the wall clock only, as NTP or an operator would."""

    def apply(self):
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self):
        clock, offset = None, 0.0
        while True:
            time.sleep(CLOCK_POLL_S)
            with suppress(FileNotFoundError, ValueError):
                wanted = float(clock_offset(Path(), os.getpid()).read_text())
                if wanted != offset:
                    clock = clock or time_machine.travel(time.time()).start()
                    clock.shift(wanted - offset)
                    offset = wanted


class NeverTheRealDiscord:
    """Should the adapter ever use the library's own addresses, the call fails."""

    def apply(self):
        from discord.gateway import DiscordWebSocket
        from discord.http import Route
        from yarl import URL

        Route.BASE = "unused://discord"
        DiscordWebSocket.DEFAULT_GATEWAY = URL("unused://discord")
