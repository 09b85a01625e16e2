import os
import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect

from chatlane.botfile import BotFile
from chatlane.dashboard.app import create_app
from chatlane.db.database import Database
from chatlane.environment import Environment
from chatlane.listening import listening
from chatlane.settings import Settings
from chatlane.worker.preview import WorkerPreviewer
from tests.operations.support import TOKEN, Scene

expect.set_options(timeout=15_000)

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


def serving(database, url=None, settings=None, bot_file=None):
    settings, bot_file = settings or Settings(), bot_file or BotFile(None)
    previewer = WorkerPreviewer(Environment({}), settings, bot_file)
    app = create_app(database, settings, bot_file, previewer, TOKEN, url)
    return listening(app, "127.0.0.1", 0, "CHATLANE_DASHBOARD")


@pytest.fixture
def bot_file():
    return BotFile(None)


@pytest.fixture
async def dashboard(real_database, bot_file):
    """Its address."""
    async with serving(real_database, bot_file=bot_file) as address:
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


@pytest.fixture
async def page(dashboard):
    """Signed in by the printed link. A script error or a request elsewhere fails the test."""
    async with chromium() as browser:
        page, faults = await (await browser.new_context(base_url=dashboard)).new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", lambda asked: asked.url.startswith(dashboard) or faults.append(asked))
        page.questions = []
        page.on("dialog", lambda asked: page.questions.append(asked.message) or asked.accept())
        await page.goto(f"/login#{TOKEN}", wait_until="commit")
        await expect(page.locator("#pulse")).to_have_text("Live")
        assert TOKEN not in page.url
        yield page
        assert faults == []


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).first.click()
