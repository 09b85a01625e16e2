"""What the built-in platforms do beyond the contract."""

import pytest

from chatlane.messages import Activity, Reply
from chatlane.testing.bench import bench_for
from tests.conformance import test_telegram
from tests.fakes.discord import FakeDiscord
from tests.fakes.slack import FakeSlack
from tests.signal_platform.harness import SignalHarness


@pytest.fixture(params=[test_telegram.TelegramHarness, FakeDiscord, FakeSlack, SignalHarness])
async def bench(request):
    async with bench_for(request.param()) as bench:
        yield bench


async def test_formulas_emphasis_and_spoilers_arrive_as_meant(bench):
    (shown,) = await bench.deliver(Reply(r"**水温：**八 $\times$ 十 ||the butler||", markdown=True))
    assert ("bold", "水温：") in shown.styled
    if bench.server.platform == "slack":  # It has no spoilers.
        assert shown.text == "水温：八 × 十 ||the butler||"
    else:
        assert shown.text == "水温：八 × 十 the butler"
        assert ("spoiler", "the butler") in shown.styled


async def test_a_very_long_reply_is_a_file(bench):
    table = (
        "| Item | Note | More |\n|-|-|-|\n" + "| tea | a fine leaf from the hills | yes |\n" * 2300
    )
    opening, file = await bench.deliver(Reply(f"Here it is.\n\n{table}", markdown=True))
    assert opening.text.startswith("Here it is.")
    assert opening.text.endswith("The whole reply is in reply.md.")
    assert file.files == [f"Here it is.\n\n{table}".encode()]


@pytest.mark.parametrize("bench", [FakeDiscord], indirect=True)
async def test_a_preview_gives_no_spoiler_away(bench):
    channel = await bench.open_chat()
    await bench.adapter.indicate_working(channel, Activity(7, "It was ||the but"))
    assert bench.server.texts(bench.chat) == ["It was …"]
