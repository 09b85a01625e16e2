import re

import pytest


async def test_separate_processes_pair_and_answer(deployment, telegram, model):
    del deployment.env["CHATLANE_ACCESS"]
    ingest = await deployment.start("ingest", OPENAI_API_KEY="")
    sender = await deployment.start("sender", OPENAI_API_KEY="")
    worker = await deployment.start("worker", TELEGRAM_BOT_TOKEN="")
    link = await ingest.prints(r"https://t\.me/lane_bot\?start=(\S+)")
    ada, bob = telegram.user(), telegram.user("Bob")
    ada.says(f"/start {link[1]}")
    ada.says("hello")
    assert (await ada.replies(2, timeout=90))[1] == "You said: hello"

    _, invitation = await deployment.run("pair", "--note", "for Bob")
    code = re.search(r"start=(\S+)", invitation)[1]
    assert "for Bob" in (await deployment.run("pair", "list"))[1]
    bob.says(code)
    await bob.sees("paired")
    assert (await deployment.run("pair", "revoke", f"telegram:{bob.id}"))[0] == 0
    bob.says("still here?")
    await bob.sees("private")
    assert (await deployment.run("pair", "revoke", f"telegram:{bob.id}"))[0] == 1

    assert (await deployment.run("health"))[0] == 0
    assert [await service.terminate() for service in (ingest, worker, sender)] == [0, 0, 0]


async def test_sigterm_finishes_a_short_turn_and_hands_back_a_long_one(deployment, telegram, model):
    del deployment.env["REDIS_URL"]
    short, long = model.will_hang(when="short"), model.will_hang(when="long")
    ada, bob = telegram.user(), telegram.user("Bob")
    ada.says("short")
    bob.says("long")
    first = await deployment.start("run", CHATLANE_DRAIN_SECONDS="3", CHATLANE_LEASE_SECONDS="600")
    await short.started
    await long.started
    first.process.terminate()
    short.release("Finished in time.")
    assert await first.exit_status() == 0

    await deployment.start("run")
    assert await bob.replies(1, timeout=90) == ["You said: long"]
    assert ada.chat.texts == ["Finished in time."]


@pytest.mark.parametrize(
    ("command", "env", "named"),
    [
        ("run", {"TELEGRAM_BOT_TOKEN": ""}, "TELEGRAM_BOT_TOKEN"),
        ("run", {"TELEGRAM_BOT_TOKEN": "7000000001:AAWrongTokenWrongTokenWrongToken_01"}, "TOKEN"),
        ("worker", {"CHATLANE_MODEL": "gpt"}, "CHATLANE_MODEL"),
        ("worker", {"CHATLANE_ACCESS": "public"}, "pairing or open"),
        ("worker", {"CHATLANE_ALLOW": "42"}, "telegram:42"),
        ("worker", {"CHATLANE_BOT": "missing.toml"}, "missing.toml"),
        ("worker", {"CHATLANE_MODEL": "echo", "REDIS_URL": "127.0.0.1:6379"}, "REDIS_URL"),
        ("worker", {"CHATLANE_MODEL": "echo", "REDIS_URL": "unix://nowhere/r.sock"}, "REDIS_URL"),
        ("worker", {"CHATLANE_MODEL": "echo", "REDIS_URL": ""}, "chatlane run"),
    ],
)
async def test_a_wrong_setting_stops_start_up_with_one_line(deployment, command, env, named):
    status, output = await deployment.run(command, **env)
    assert status == 1
    assert len(output.splitlines()) == 1, output
    assert named in output
    assert "AAWrong" not in output
