import asyncio
import os
import re

from chatlane.botfile import load_bot
from tests.waiting import talk

BOT = """
[[components]]
id = "persona"
type = "scaffold"
retainPolicy = "mandatory"
body = "{persona}"

[[components]]
id = "coding"
type = "skill"
requiredWhen = ["coding_build_debug"]
body = "CODING RULES"
"""


def write_bot(path, text):
    before = path.stat().st_mtime if path.exists() else 0
    path.write_text(text)
    os.utime(path, (before + 10, before + 10))


async def test_the_model_gets_what_the_planner_shows(ada, model):
    await talk(ada, "debug this python exception")
    assert (
        model.requests[0].system == load_bot(None).plan_turn("debug this python exception").prompt
    )


async def test_a_skill_stays_for_follow_ups_and_then_lapses(gateway, telegram, model, tmp_path):
    write_bot(tmp_path / "bot.toml", BOT.format(persona="Be kind."))
    await gateway.start(bot=tmp_path / "bot.toml")
    ada = telegram.user()
    await talk(ada, "hello", "debug this python exception", "yes", *["how tall is a giraffe?"] * 6)
    has_skill = ["CODING RULES" in asked.system for asked in model.requests]
    assert has_skill[:3] == [False, True, True]
    assert not has_skill[-1]


async def test_the_plan_decides_how_far_back_history_reaches(ada, model):
    await talk(ada, *(f"name {n} rivers in Spain" for n in range(15)))
    await talk(
        ada, "hello", "how tall is a giraffe?", "as we discussed last time, what did I pick?"
    )
    assert [len(asked.messages) // 2 for asked in model.requests[-3:]] == [4, 12, 17]


async def test_an_edit_is_picked_up_and_a_broken_one_is_not(gateway, telegram, model, tmp_path):
    path = tmp_path / "bot.toml"
    write_bot(path, BOT.format(persona="FIRST"))
    await gateway.start(bot=path)
    ada = telegram.user()
    await talk(ada, "hello")
    write_bot(path, BOT.format(persona="SECOND"))
    await asyncio.sleep(1.1)  # A worker looks at the file once a second.
    await talk(ada, "hello")
    write_bot(path, "[[components")
    await asyncio.sleep(1.1)
    await talk(ada, "hello")
    assert "SECOND" in model.requests[-1].system


async def test_context_and_status_report_the_real_plan(ada):
    assert "Nothing has been planned" in await talk(ada, "/context")
    explained = await talk(ada, "hello", "/context")
    sent, left_out = explained.split("Left out:")
    assert all(name in sent for name in load_bot(None).plan_turn("hello").selected)
    assert "skill.coding" in left_out
    used, offered = map(int, re.search(r"Tokens: (\d+) of (\d+)", explained).groups())
    assert f"Context saved: {offered - used:,} of {offered:,}" in await talk(ada, "/status")
