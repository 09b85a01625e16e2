"""An edit that breaks the bot file is not passed over in silence."""

import pytest
from playwright.async_api import expect

from chatlane.botfile import BotFile
from chatlane.operations.status import OLD_BOT_FILE
from tests.waiting import eventually

GOOD = """
[[components]]
id = "persona"
type = "scaffold"
body = "Be brief."
"""


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "bot.toml").write_text(GOOD)
    return path


@pytest.fixture
def bot_file(path):
    return BotFile(path, check_seconds=0)


async def test_the_playground_and_the_overview_give_the_error(page, path, gateway, telegram):
    await gateway.start(bot=path)
    bob = telegram.user("Bob")
    bob.says("hello")
    await bob.replies(1)
    path.write_text(GOOD + "oops")
    await page.goto("/playground")
    await page.get_by_label("Message").fill("hello")
    await expect(page.get_by_role("alert")).to_contain_text(OLD_BOT_FILE)
    await expect(page.get_by_role("alert")).to_contain_text("bot.toml")

    await page.goto("/")

    async def is_shown():
        bob.says("hello")  # A worker looks at the file when it has a turn.
        return OLD_BOT_FILE in await page.locator("#status").inner_text()

    await eventually(is_shown, interval=0.5)
    path.write_text(GOOD)
    await expect(page.locator("#status")).to_contain_text("The bot is working")
