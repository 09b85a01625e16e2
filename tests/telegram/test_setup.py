import subprocess
import sys

import pytest

from chatlane.adapter import Downloads, GroupHints, InviteLinks
from chatlane.errors import SetupError
from tests.fakes.telegram import Fault


def test_without_a_token_there_is_no_adapter_and_aiogram_is_not_imported():
    script = (
        "import sys; from chatlane.environment import Environment;"
        "from chatlane.platforms.telegram import create;"
        "print(create(Environment({}), None), 'aiogram' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "None False\n"


async def test_a_started_adapter_knows_its_bot(adapter):
    assert adapter.status_text() == "Telegram: @lane_bot, long polling"
    assert adapter.invite_link("c0de") == "https://t.me/lane_bot?start=c0de"
    assert adapter.exclusive
    assert all(isinstance(adapter, kind) for kind in (Downloads, GroupHints, InviteLinks))


async def test_the_token_may_be_in_a_file(telegram, start, tmp_path):
    (path := tmp_path / "token").write_text(f"{telegram.token}\r\n")
    adapter = await start(TELEGRAM_BOT_TOKEN="", TELEGRAM_BOT_TOKEN_FILE=str(path))
    assert "@lane_bot" in adapter.status_text()


@pytest.mark.parametrize(
    ("setting", "value", "cure"),
    [
        ("TELEGRAM_BOT_TOKEN", "AAOnlyTheSecondHalf", "@BotFather"),
        ("TELEGRAM_BOT_TOKEN", "123:ARevokedToken", "@BotFather"),
        ("TELEGRAM_WEBHOOK_SECRET", "no spaces allowed", "letters, digits"),
    ],
)
async def test_a_bad_secret_is_named_with_its_cure_but_not_shown(start, setting, value, cure):
    with pytest.raises(SetupError, match=f"^[^\n]*{setting}[^\n]*{cure}[^\n]*$") as raised:
        await start(**{setting: value})
    assert value not in str(raised.value)


async def test_a_wrong_api_url_is_named(telegram, start):
    with pytest.raises(SetupError, match="TELEGRAM_API_URL"):
        await start(TELEGRAM_API_URL=f"{telegram.url}/elsewhere")


async def test_an_outage_at_start_is_not_blamed_on_the_settings(telegram, start):
    telegram.fail("getMe", Fault.html(502))
    with pytest.raises(ConnectionError, match="502"):
        await start()


async def test_pacing_can_be_turned_off(adapter):
    assert not adapter.rates("telegram:42", activity=False)
    assert not adapter.rates("telegram:42", activity=True)


async def test_pacing_keeps_within_telegrams_limits(start):
    adapter = await start(TELEGRAM_RATE_LIMIT="")
    private, overall = adapter.rates("telegram:42", activity=False)
    group, _ = adapter.rates("telegram:-5:7", activity=False)
    drafts, previews = adapter.rates("telegram:42:7", activity=True)

    def most_in(seconds, rate):
        return rate.burst + int(seconds / rate.interval)

    assert (private.interval, overall.interval, overall.shared) == (1, 1 / 30, True)
    assert most_in(60, group) <= 20
    assert most_in(5, drafts) <= 20 and most_in(30, drafts) <= 40
    assert group == adapter.rates("telegram:-5:8", activity=False)[0]
    assert len({private.bucket, overall.bucket, drafts.bucket, previews.bucket}) == 4


async def test_a_group_is_told_how_to_reach_the_bot_only_if_mentions_are_hidden(
    telegram, adapter, team
):
    room = f"telegram:{telegram.group().id}"
    assert "/ask@lane_bot" in await adapter.group_hint(room)
    assert await adapter.group_hint(f"telegram:{team.id}") is None
    telegram.privacy_mode = False
    assert await adapter.group_hint(room) is None
