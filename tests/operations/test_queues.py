"""Do I need another worker?"""

import pytest

from chatlane import operations
from chatlane.features.outages import report_outage
from tests.operations.support import MODEL, Scene, verdict


async def test_an_empty_deployment_says_what_to_start(scene):
    titles = [finding.title for finding in await verdict(scene.database)]
    assert titles == ["No worker is running", "No platform is connected"]


async def test_an_idle_deployment_has_enough_workers(scene):
    await scene.live(workers=2)
    (finding,) = await verdict(scene.database)
    assert (finding.level, finding.title) == ("ok", "You have enough workers")


async def test_chats_that_are_kept_waiting_call_for_another_worker(scene):
    await scene.live(capacity=2)
    await scene.write(1, 2, 3, 4, 5)
    await scene.claim(most=2)
    await scene.age(30)
    (finding,) = await verdict(scene.database)
    assert finding.title == "Add another worker"
    assert "3 chats could start now" in finding.advice


async def test_full_workers_are_pointed_out_before_anybody_waits(scene):
    await scene.live(capacity=2)
    await scene.write(1, 2)
    await scene.claim()
    assert (await verdict(scene.database))[0].title == "The workers are nearly full"


@pytest.mark.parametrize(("running", "backlog"), [(2, 0), (1, 1)])
async def test_only_free_model_slots_count_as_backlog(real_database, running, backlog):
    scene = Scene(real_database, model_concurrency=2)
    await scene.live()
    await scene.write(1, 2, 3, 4, 5)
    await scene.claim(most=running)
    assert (await operations.read_overview(real_database)).backlog == backlog
    assert ("CHATLANE_MODEL_CONCURRENCY" in (await verdict(real_database))[0].advice) != backlog


async def test_an_outage_is_no_backlog_unless_another_model_works(scene):
    await scene.live()
    await scene.write(1, 2)
    await report_outage(scene.database, MODEL, "503 Overloaded", 60)
    workers, outage = await verdict(scene.database)
    assert workers.title == "More workers would not help"
    assert outage.advice.startswith("503 Overloaded")
    assert (await operations.read_overview(scene.database)).backlog == 0

    await scene.report(scene.inbox, "worker-0", 0, 100, f"{MODEL}, echo")
    assert (await operations.read_overview(scene.database)).backlog == 2


async def test_a_crashed_workers_chats_are_backlog_and_put_off_ones_are_not(scene):
    await scene.write(1, 2, 3)
    crashed, later, _ = await scene.claim()
    await scene.expire(crashed)
    await scene.inbox.release(later, 600, "a glitch", {"tries": 1})
    overview = await operations.read_overview(scene.database, limit=10)
    assert overview.backlog == 1
    assert [(lane.channel, lane.state, lane.why, lane.holder) for lane in overview.lanes] == [
        ("telegram:1", "waiting", "its holder went away", ""),
        ("telegram:2", "put_off", "a glitch", ""),
        ("telegram:3", "running", "", "holder"),
    ]
    assert overview.lanes[1].until_ms - overview.now == pytest.approx(600_000, abs=60_000)


async def test_a_slow_or_missing_sender_is_reported(scene):
    await scene.live(sender=False)
    await scene.write(1)
    await scene.answer((await scene.claim())[0])
    assert (await verdict(scene.database))[1].title == "No sender is running for telegram"
    await scene.live()
    await scene.age(30, "outbox:telegram")
    assert (await verdict(scene.database))[1].title == "Add another sender"


async def test_pages_list_each_lane_once(scene):
    await scene.write(*"abcdefghijkl")
    leases = await scene.claim(most=7)
    for lease in leases[:2]:
        await scene.inbox.release(lease, 600, "later")
    for lease in leases[2:4]:
        await scene.answer(lease)

    async def listed(**wanted):
        pages = [
            await operations.read_overview(scene.database, limit=5, offset=offset, **wanted)
            for offset in (0, 5, 10)
        ]
        return "".join(lane.channel[-1] for page in pages for lane in page.lanes)

    assert await listed() == "hijklcdabefg"
    assert await listed(kind="outbox") == "cd"
    assert await listed(state="put_off") == "ab"


async def test_reading_costs_the_same_however_many_chats_wait(stage):
    async def commands_to_read():
        await stage.database.redis.config_resetstat()
        await operations.read_overview(stage.database, limit=20)
        await operations.read_chat(stage.database, "telegram:1")
        used = await stage.database.redis.info("commandstats")
        return {name: figures["calls"] for name, figures in used.items()}

    await stage.write(*range(20))
    await commands_to_read()  # Loads the scripts.
    few = await commands_to_read()
    await stage.write(*range(20, 2000))
    assert await commands_to_read() == few
    assert not {"cmdstat_keys", "cmdstat_scan"} & set(few)


async def test_a_full_redis_is_named_and_can_be_relieved(stage):
    await stage.fail(1)
    await stage.database.redis.config_set("maxmemory", 1000)
    assert "Redis has used" in (await verdict(stage.database))[1].title
    ids = await operations.dead_ids(stage.database, operations.DeadFilter())
    with pytest.raises(operations.UnreachableError, match="free memory"):
        async with operations.promptly():
            await operations.retry(stage.database, ids)
    assert await operations.drop(stage.database, ids) == 1
