import json
import signal

from tests.operations.support import HOSTILE, all_dead


async def test_the_table_and_the_json_say_the_same(deployment, stage):
    await stage.live()
    await stage.fail(3, reason="it took too long")
    await stage.write(1, 2)
    await stage.inbox.release((await stage.claim(most=1))[0], 600, "waiting for the model")

    status, table = await deployment.run("queues")
    assert status == 0
    for expected in ("worker-0", "telegram:2", "put off", "waiting for the model", "took too long"):
        assert expected in table
    assert "private" not in table
    facts = json.loads((await deployment.run("queues", "--json", "--state", "put-off"))[1])
    assert (facts["backlog"], facts["dead"]) == (1, 1)
    assert [lane["channel"] for lane in facts["lanes"]] == ["telegram:1"]


async def test_text_is_shown_on_request_and_cannot_steer_the_terminal(deployment, stage):
    await stage.fail(1, text=HOSTILE, reason=f"bad {HOSTILE}")
    await stage.write(1, text=f"private {HOSTILE}")
    assert "private" not in (await deployment.run("queues", "show", "telegram:1"))[1]
    for command in ("show telegram:1 --text", "show telegram:1 --text --json", "dead --text"):
        status, output = await deployment.run("queues", *command.split())
        assert status == 0
        assert "[red]" in output
        assert ("private" in output) == ("show" in command)
        assert output.replace("\n", "").isprintable()


async def test_retrying_dropping_and_stopping(deployment, stage):
    await stage.fail(1, 2, 3)
    first = (await all_dead(stage.database))[-1]
    assert (await deployment.run("queues", "drop"))[0] == 2
    assert (await deployment.run("queues", "drop", "--all", stdin="n\n"))[0] == 1
    assert await deployment.run("queues", "retry", first) == (0, "Queued 1 entry.\n")
    assert (await deployment.run("queues", "retry", first))[0] == 1
    assert await deployment.run("queues", "drop", "--all", "--yes") == (0, "Dropped 2 entries.\n")
    assert "telegram:1" in (await deployment.run("queues", "recent"))[1]

    assert (await deployment.run("queues", "stop", "telegram:1"))[0] == 0
    assert await stage.stream("inbox", "telegram:1") == []
    again = await deployment.run("queues", "stop", "telegram:1")
    assert again == (1, "Error: telegram:1 has no turn to stop.\n")


async def test_watching_outlasts_a_redis_restart(deployment, stage, own_redis):
    watching = await deployment.start("queues", "--watch", "--json")
    await watching.prints('"backlog": 0')
    own_redis.stop()
    await watching.prints("Redis is unreachable")
    own_redis.start()
    await stage.write(1)
    await watching.prints('"backlog": 1')
    watching.signal(signal.SIGINT)
    assert await watching.exit_status() == 0
