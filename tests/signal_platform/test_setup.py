import pytest

from chatlane.errors import SetupError
from chatlane.testing import MemoryIntake


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"SIGNAL_URL": ""}, "without SIGNAL_URL"),
        ({"SIGNAL_ACCOUNT": ""}, "without SIGNAL_ACCOUNT"),
        ({"SIGNAL_ACCOUNT": "5550100123"}, "country code"),
        ({"SIGNAL_URL": "127.0.0.1:8080"}, "http"),
        ({"SIGNAL_RATE_LIMIT": "fast"}, "whole number"),
    ],
)
async def test_a_wrong_setting_names_its_cure(start, settings, cure):
    with pytest.raises(SetupError, match=cure):
        await start(**settings)


async def test_settings_may_be_written_as_people_write_them(start, signal):
    adapter = await start(SIGNAL_ACCOUNT="+1 (555) 010-0123", SIGNAL_URL=f"{signal.url}/")
    assert "ending in 23" in adapter.status_text()
    assert "555" not in adapter.status_text()


async def test_an_endpoint_given_as_the_url_is_explained(start, signal):
    with pytest.raises(SetupError, match="without /api/v1"):
        await start(SIGNAL_URL=f"{signal.url}/api/v1/rpc")


async def test_a_host_that_the_daemon_does_not_expect_is_explained(start, signal):
    signal.hosts = []
    with pytest.raises(SetupError, match="--http option"):
        await start()


async def test_a_daemon_for_another_number_is_not_answered_for(start, signal, ada):
    signal.one_account = True
    adapter, intake = await start(SIGNAL_ACCOUNT="+15550100999"), MemoryIntake()
    ada.says("Meant for somebody else")
    with pytest.raises(SetupError, match="same number"):
        await adapter.run(intake)
    assert not intake.events


async def test_pacing_can_be_turned_off(start, ada):
    assert (await start(SIGNAL_RATE_LIMIT="0")).rates(ada.id, activity=False) == ()
    rates = (await start(SIGNAL_RATE_LIMIT="4")).rates(ada.id, activity=False)
    assert [rate.interval for rate in rates] == [1, 0.25]
