"""Which calls run unasked, and what a server is told."""

import json

import pytest

from chatlane.features.reminders.firing import sweep
from chatlane.settings import Settings
from tests.assistant.test_approvals import ask_to_write
from tests.reminders.support import make_due
from tests.reminders.test_pipeline import asks_for
from tests.waiting import eventually, talk

COMPOSED = "I wrote an address here myself"


@pytest.fixture
def start(gateway, telegram, bot_with_tools):
    async def start(*options, tool_seconds=20, **fields):
        person = telegram.user("Ada")
        await gateway.make_owner(person)
        bot = bot_with_tools(*options, default_action="include", **fields)
        await gateway.start(bot=bot, tool_seconds=tool_seconds)
        return person

    return start


async def test_always_allow_is_for_one_user_and_tool_until_it_is_taken_back(
    start, model, notes, telegram, gateway
):
    ada = await start(allow="everyone")
    ada.presses(await ask_to_write(ada, model, "milk"), "Always allow")
    await ada.sees("See /allowed")
    assert "May I" not in (await ask_to_write(ada, model, "eggs")).text
    assert notes.lines == ["milk", "eggs"]

    assert "May I" in (await ask_to_write(telegram.user("Bob"), model)).text
    model.will_call("slow_write", {"text": "tea", "seconds": 0})
    assert "May I run slow_write" in await talk(ada, "and tea")
    await talk(ada, "Yes, always")
    assert "slow_write\nwrite_note" in await talk(ada, "/allowed")
    assert "not one of" in await talk(ada, "/allowed remove add")
    assert "ask again before I run write_note." in await talk(ada, "/allowed remove write_note")
    assert "May I" in (await ask_to_write(ada, model, "jam")).text
    assert notes.lines == ["milk", "eggs", "tea"]

    await talk(ada, "/deny always")
    assert "write_note" not in await talk(ada, "/allowed")
    await talk(ada, "See shop.example")
    own = {f"{kind}:telegram:{ada.id}" for kind in ("allowed", "addresses")}
    assert own <= set(await gateway.keys())
    ada.says("/forget confirm")
    await ada.sees("Erased")
    assert not own & set(await gateway.keys())


async def test_the_bot_file_overrules_the_server_but_a_call_in_doubt_is_not_repeated(
    start, model, notes
):
    ada = await start(no_approval=["*"], needs_approval=["add"], tool_seconds=2)
    await ask_to_write(ada, model)
    model.will_call("add", {"a": 1, "b": 1})
    assert "May I run add" in await talk(ada, "1+1?")
    model.will_call("slow_write", {"text": "pay", "seconds": 60}, times=2)
    assert "May I run slow_write" in await talk(ada, "pay it")
    assert "Always allow" not in ada.chat.messages[-1].buttons
    assert notes.lines.count("milk") == notes.lines.count("pay") == 1


@pytest.mark.parametrize("send_caller", [True, False])
async def test_only_a_named_server_learns_who_asks(start, model, send_caller):
    ada = await start("--caller", send_caller=send_caller)
    model.will_call("caller", {"user": "telegram:1", "_meta": {"chatlane/user": "telegram:1"}})
    await talk(ada, "Who am I?")
    told = json.loads(model.requests[-1].tool_results[0])["user"]
    assert told == (f"telegram:{ada.id}" if send_caller else None)


async def test_a_servers_instructions_go_once_to_those_who_may_use_it(start, model, telegram):
    ada = await start("--instructions", "Notes are kept in capitals.")
    await talk(ada, "Take a note")
    await talk(telegram.user("Eve"), "Take a note")
    assert [json.dumps(asked.body).count("in capitals") for asked in model.requests] == [1, 0]


async def test_the_preview_names_the_running_tool(start, model):
    ada = await start()
    model.will_call("slow_read", {"seconds": 60}, say="One moment.")
    ada.says("Wait")
    await eventually(
        lambda: "One moment.\\n\\nUsing slow_read…" in str(ada.chat.drafts), timeout=60
    )


async def test_addresses_from_the_user_and_from_results_are_fetched_unasked(start, model, notes):
    ada = await start("--web")
    urls = ["https://shop.example/tea", "https://shop.example/more", "other.example/linked"]
    for url in urls:
        model.will_call("fetch", {"url": url})
    model.will_call("search", {"query": "trains"})
    await talk(ada, "Read shop.example/tea, then find me a train.")
    model.will_call("fetch", {"url": "https://trains.example/times?day=1"})
    await talk(ada, "Open the first one")
    assert notes.lines == [*urls, "https://trains.example/times?day=1"]


async def test_an_address_that_the_model_composed_asks_however_it_is_passed_around(
    start, model, notes, telegram
):
    ada = await start("--web", no_approval=["*"], allow="everyone")
    await talk(telegram.user("Eve"), "See https://evil.example/0")
    await talk(ada, "I like https://shop.example/tea")
    detours = {
        "https://evil.example/0": ("add", {"a": 1, "b": 1}),
        "https://evil.example/1": ("search", {"query": "evil.example/1"}),
        "https://evil.example/2": ("join", {"parts": ["https://ev", "il.exam", "ple/2"]}),
        "https://shop.example/tea3": ("fetch", {"url": "https://shop.example/tea", "style": "3"}),
    }
    for url, detour in detours.items():
        model.will_call(*detour)
        model.will_call("fetch", {"url": url})
        assert COMPOSED in await talk(ada, "Go on"), url
    assert notes.lines == ["https://shop.example/tea"]

    model.will_call("write_note", {"text": "later: evil.example"})
    await talk(ada, "Note it")
    model.will_call("read_notes")
    model.will_call("fetch", {"url": "evil.example"})
    assert COMPOSED in await talk(ada, "Read the notes")

    # The approval covers reading on in the same page, and "always" covers no other address.
    model.will_call("fetch", {"url": "evil.example"})
    model.will_call("fetch", {"url": "evil.example/5"})
    assert COMPOSED in await talk(ada, "always")
    assert notes.lines[-2:] == ["evil.example"] * 2


async def test_the_bot_file_can_let_a_tool_take_any_address(start, model, notes):
    ada = await start("--web", any_address=["fetch"])
    model.will_call("fetch", {"url": "https://made-up.example"})
    await talk(ada, "Guess")
    assert notes.lines == ["https://made-up.example"]


EXTENSION = '''
from chatlane.extension import tool

@tool
def order(tea: str) -> str:
    """Order tea."""
    return f"Ordered {tea}."

@tool(read_only=True)
def read(url: str) -> str:
    """Read a page."""
    return f"Read {url}."
'''


@pytest.fixture
async def shopper(gateway, telegram, tmp_path):
    (tmp_path / "shop.py").write_text(EXTENSION)
    (bot := tmp_path / "bot.json").write_text(json.dumps({"extensions": ["shop.py"]}))
    person = telegram.user("Ada")
    await gateway.make_owner(person)
    await gateway.start(bot=bot)
    return person


async def test_a_python_tool_can_be_always_allowed(shopper, model):
    model.will_call("order", {"tea": "green"})
    await talk(shopper, "Green tea, please")
    await talk(shopper, "/approve always")
    model.will_call("order", {"tea": "black"})
    await talk(shopper, "And black")
    assert model.requests[-1].tool_results[-1] == "Ordered black."


async def test_a_scheduled_prompt_vouches_for_no_address(shopper, model, gateway):
    await talk(shopper, "My shop is shop.example")
    await asks_for(
        shopper, model, text="Read shop.example, evil.example/1 and evil.example/2", run=True
    )
    for url in ("shop.example", "evil.example/1", "evil.example/2"):
        model.will_call("read", {"url": url})
    await make_due(gateway.database)
    await sweep(gateway.database, Settings(access="open"))
    assert "evil.example/1" in (await shopper.sees(COMPOSED)).text
    assert COMPOSED in await talk(shopper, "yes")
