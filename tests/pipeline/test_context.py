import asyncio
import os

from chatlane.botfile import load_bot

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


async def talk(person, *texts):
    for text in texts:
        count = len(person.chat.messages)
        person.says(text)
        await person.replies(count + 1)
    return person.chat.texts[-1]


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
    plan = load_bot(None).plan_turn("hello")
    assert await talk(ada, "hello", "/context") == plan.explain().strip()
    saved = plan.stats.baseline_tokens - plan.stats.selected_tokens
    assert f"Context saved: {saved} of {plan.stats.baseline_tokens}" in await talk(ada, "/status")
