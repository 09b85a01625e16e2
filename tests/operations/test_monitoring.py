"""Metrics and health."""

import subprocess
import sys

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from chatlane import health
from chatlane.cli.web import health_app
from chatlane.listening import listening
from chatlane.operations.metrics import render_metrics
from tests.waiting import eventually


async def scrape(database):
    text = (await render_metrics(database)).decode()
    return {
        " ".join([sample.name.removeprefix("chatlane_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def test_metrics_count_what_happened_and_name_no_chat(gateway, telegram, model):
    await gateway.start()
    ada = telegram.user(id=918273645)
    model.will_fail(400, when="second")
    ada.says("first")
    ada.says("second")
    await ada.replies(2)
    await gateway.settled()
    await gateway.stop("worker")
    ada.says("third")
    await telegram.all_confirmed()

    metrics = await scrape(gateway.database)
    expected = {
        "turns_total answered": 1,
        "turns_total failed": 1,
        "replies_total delivered": 2,
        "turn_wait_seconds_count": 2,
        "dead_entries": 1,
        "backlog_chats": 1,
        "chats inbox waiting": 1,
        "consumers inbox": 0,
        "consumers outbox:telegram": 1,
        "redis_up": 1,
    }
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["tokens_total input"] > 0
    assert 0 < metrics["bill_tokens_total billed"] < metrics["bill_tokens_total everything"]
    assert 0 < metrics["context_tokens_total sent"] < metrics["context_tokens_total offered"]
    assert str(ada.id) not in " ".join(metrics)


async def test_without_redis_no_stale_backlog_is_reported(stage, own_redis):
    own_redis.stop()
    metrics = await scrape(stage.database)
    assert metrics["redis_up"] == 0
    assert "backlog_chats" not in metrics


async def test_health_fails_while_a_loop_has_stalled(real_database):
    async with (
        listening(health_app(real_database), "127.0.0.1", 0, "") as address,
        aiohttp.ClientSession(address) as http,
    ):
        with health.watched("inbox", stalled_after_s=0):
            response = await http.get("/health")
            assert (response.status, (await response.json())["stalled"]) == (503, ["inbox"])
        assert (await http.get("/health")).status == 200


async def test_a_worker_cut_off_from_redis_turns_unhealthy_and_recovers(deployment, own_redis):
    worker = await deployment.start("worker", CHATLANE_HEALTH_PORT="0", CHATLANE_LEASE_SECONDS="1")
    address = (await worker.prints(r"url=(http://127\.0\.0\.1:\d+)\n"))[1]
    async with aiohttp.ClientSession(address) as http:

        async def answers(path, fragment):
            return fragment in await (await http.get(path)).text()

        await eventually(lambda: answers("/metrics", 'chatlane_consumers{queue="inbox"} 1'))
        assert (await deployment.run("health"))[0] == 0
        own_redis.stop()
        await eventually(lambda: answers("/health", '"healthy": false'))
        await worker.prints("a loop has stalled")
        own_redis.start()
        await eventually(lambda: answers("/health", '"healthy": true'))
    assert await worker.terminate() == 0


async def test_the_health_command_fails_where_nothing_runs(deployment):
    assert (await deployment.run("health"))[0] == 1


def test_services_load_no_web_server_unless_asked():
    code = "import sys, chatlane.cli.commands.worker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"aiohttp.web", "prometheus_client", "jinja2"} & set(loaded)
