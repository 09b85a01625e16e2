import os
import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright

from chatlane.botfile import BotFile
from chatlane.dashboard.app import create_app
from chatlane.db.database import Database
from chatlane.listening import listening
from chatlane.settings import Settings
from tests.operations.support import TOKEN, Scene

# Nothing but the dashboard can be reached, by the page or by the browser itself.
OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@pytest.fixture
def scene(real_database):
    return Scene(real_database)


@pytest.fixture
async def stage(own_redis):
    """A scene on the Redis that `deployment`'s processes use."""
    async with Database.open(own_redis.url, "chatlane:") as database:
        yield Scene(database)


def serving(database, url=None):
    app = create_app(database, Settings(), BotFile(None), TOKEN, url)
    return listening(app, "127.0.0.1", 0, "CHATLANE_DASHBOARD")


@pytest.fixture
async def dashboard(real_database):
    """Its address."""
    async with serving(real_database) as address:
        yield address


@asynccontextmanager
async def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("Chromium is not on PATH. On Debian: apt-get install chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=program, chromium_sandbox=os.geteuid() != 0, args=OFFLINE
        )
        try:
            yield browser
        finally:
            await browser.close()
