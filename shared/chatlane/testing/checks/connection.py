"""Starting, stopping, reconnecting and confirming."""

import asyncio

import pytest

from chatlane.environment import Environment
from chatlane.errors import SetupError
from chatlane.testing.bench import SETTLE_S, Bench, Checks, distinct
from chatlane.testing.harness import Post


class ConnectionChecks(Checks):
    async def test_without_its_settings_the_platform_is_off(self, bench: Bench) -> None:
        bench.needs("settings")
        assert bench.server.create(Environment({}), bench.state) is None

    async def test_it_describes_itself(self, bench: Bench) -> None:
        adapter = await bench.start()
        assert adapter.platform == bench.server.platform
        assert isinstance(adapter.exclusive, bool)
        assert len(adapter.status_text().splitlines()) == 1
        bench.assert_no_secret(adapter.status_text())

    async def test_wrong_credentials_are_a_setup_error(self, bench: Bench) -> None:
        bench.needs("credentials")
        wrong = bench.server.wrong_credentials
        with pytest.raises(SetupError) as raised:
            await bench.promptly(bench.start(**wrong), "`start` did not return")
        assert any(name in str(raised.value) for name in wrong), "it names no setting to correct"
        assert len(str(raised.value).splitlines()) == 1
        bench.assert_no_secret(raised.value)

    async def test_an_outage_at_start_is_not_final(self, bench: Bench) -> None:
        bench.needs("unreachable")
        adapter = await bench.start()
        async with bench.server.failing("unreachable", bench.chat):
            try:
                await adapter.start()
            except Exception as error:
                assert not isinstance(error, SetupError)
                bench.assert_no_secret(error)
        await adapter.start()
        assert (await bench.hear(Post("Hello"))).text == "Hello"

    async def test_run_can_be_cancelled_and_called_again(self, bench: Bench) -> None:
        for text in ("one", "two", "three"):
            await bench.hear(Post(text))
            await bench.cancel()
            await asyncio.sleep(SETTLE_S)
        assert bench.texts == ["one", "two", "three"]

    async def test_nothing_is_handed_over_after_run_is_cancelled(self, bench: Bench) -> None:
        await bench.open_chat()
        await bench.cancel()
        await bench.server.say(bench.chat, Post("Anyone there?"))
        await asyncio.sleep(SETTLE_S)
        assert bench.texts == ["Hello"]

    async def test_it_reconnects(self, bench: Bench) -> None:
        bench.needs("unreachable")
        await bench.open_chat()
        async with bench.server.failing("unreachable", bench.chat):
            await asyncio.sleep(SETTLE_S)
        await bench.promptly(bench.server.connected(), "the adapter did not reconnect")
        assert (await bench.hear(Post("Back again"))).text == "Back again"

    async def test_it_catches_up_after_an_outage(self, bench: Bench) -> None:
        bench.needs("unreachable", "replay")
        await bench.open_chat()
        async with bench.server.failing("unreachable", bench.chat):
            for text in ("one", "two"):
                await bench.server.say(bench.chat, Post(text))
        await bench.heard("two")
        assert bench.texts == ["Hello", "one", "two"]

    async def test_it_catches_up_after_a_restart(self, bench: Bench) -> None:
        bench.needs("replay")
        await bench.open_chat()
        await asyncio.sleep(SETTLE_S)
        await bench.stop()
        for text in ("one", "two", "three"):
            await bench.server.say(bench.chat, Post(text))
        await bench.run()
        await bench.heard("three")
        assert bench.texts == ["Hello", "one", "two", "three"]

    async def test_nothing_is_confirmed_before_it_is_stored(self, bench: Bench) -> None:
        bench.needs("replay")
        offered = await _offer_during_redis_outage(bench, "Keep this")
        await bench.stop()
        bench.intake.available.set()
        await bench.run()
        assert (await bench.heard("Keep this")).event_id == offered

    async def test_order_survives_a_redis_outage(self, bench: Bench) -> None:
        await _offer_during_redis_outage(bench, "one")
        for text in ("two", "three"):
            await bench.server.say(bench.chat, Post(text))
        await asyncio.sleep(SETTLE_S)
        bench.intake.available.set()
        await bench.heard("three")
        assert bench.texts == ["Hello", "one", "two", "three"]


async def _offer_during_redis_outage(bench: Bench, text: str) -> str:
    """Leaves `accept` waiting with the message, and gives its `event_id`."""
    await bench.open_chat()
    await asyncio.sleep(SETTLE_S)
    bench.intake.available.clear()
    await bench.server.say(bench.chat, Post(text))
    offers = await bench.until(
        lambda: [m for m in distinct(bench.intake.offers) if m.text == text],
        f"{text!r} was not handed over",
    )
    await asyncio.sleep(SETTLE_S)
    return offers[0].event_id
