"""nanobot's command line, with Telegram at TELEGRAM_API_URL, for which it has no setting."""

import os
import sys

from telegram.ext import Application


def stay_on_loopback(event: str, arguments: tuple) -> None:
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise PermissionError(f"A benchmark may not look up {arguments[0]!r}")


if __name__ == "__main__":
    sys.addaudithook(stay_on_loopback)
    url, builder = os.environ["TELEGRAM_API_URL"], Application.builder
    Application.builder = lambda: builder().base_url(f"{url}/bot").base_file_url(f"{url}/file/bot")

    from nanobot.cli.entry import main

    main()
