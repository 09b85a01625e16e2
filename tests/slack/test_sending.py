import pytest
from aiohttp import web

from chatlane.adapter import Refused, RetryLater, Uncertain
from chatlane.messages import Reply
from chatlane.platforms.files import is_own_host
from chatlane.testing import Post
from tests.fakes.slack import problem

POST = "chat.postMessage"


async def outcome_of(bench, reply):
    (part,) = bench.adapter.split(reply)
    return await bench.send(part, bench.delivery(bench.messages[0].channel))


async def test_markdown_becomes_rich_text(bench):
    source = "# Title\n\n> ~~a~~ <b>\n\n```\nx & y\n```\n\n[Docs](https://a.example) or https://b.example."
    (shown,) = await bench.deliver(Reply(source, markdown=True))
    assert shown.text.split() == "Title a <b> x & y Docs or https://b.example.".split()  # noqa: SIM905
    assert shown.styled == [
        ("bold", "Title"),
        ("quote", "a <b>"),
        ("strike", "a"),
        ("pre", "x & y"),
        ("link", "Docs"),
        ("link", "https://b.example"),
    ]


@pytest.mark.parametrize(
    ("notice", "typed"),
    [
        ("Wait, or send /stop all.", "stop all"),
        ("To go ahead, send /forget confirm", "forget confirm"),
        ("/listen off ends that.", "listen off"),
        ("Change it with /memory add TEXT, or /memory clear.", "memory add TEXT"),
        ("As in /timezone Europe/Lisbon.", "timezone Europe/Lisbon"),
        ("Allow it with /start here.", "start"),
        ("/status only shows it.", "status"),
    ],
)
async def test_a_notice_says_how_to_type_its_command(bench, notice, typed):
    (shown,) = await bench.deliver(Reply(notice))
    assert shown.text.endswith(f"In Slack, type /chatlane {typed}, or mention me and add /{typed}.")


async def test_a_notice_in_a_thread_offers_no_slash_command(bench, server):
    group = server.group()
    question = await bench.hear(Post("Hi", mention=True), group)
    (shown,) = await bench.deliver(Reply("Send /stop all."), question.channel, group)
    assert shown.text.endswith("In Slack, mention me and add /stop all.")


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (lambda: problem("channel_not_found"), Refused),
        (lambda: problem("not_in_channel"), Refused),
        (lambda: problem("missing_scope", needed="chat:write"), Refused),
        (lambda: problem("service_unavailable"), RetryLater),
        (lambda: web.Response(status=403, text="A proxy"), RetryLater),
        (lambda: problem("fatal_error"), Uncertain),
        (lambda: web.Response(text="Not Slack"), Uncertain),
        (lambda: web.Response(text="{", content_type="application/json"), Uncertain),
    ],
)
async def test_each_error_has_its_outcome(bench, server, response, outcome):
    await bench.open_chat()
    server.will_answer(POST, response())
    assert isinstance(await outcome_of(bench, Reply("Hi")), outcome)
    assert server.calls[POST] == 1


@pytest.mark.parametrize(("status", "may_have_arrived"), [(502, False), (504, True)])
async def test_after_a_504_the_reply_may_have_arrived(bench, server, status, may_have_arrived):
    await bench.open_chat()
    server.will_answer(POST, web.Response(status=status))
    assert (await outcome_of(bench, Reply("Hi"))).may_have_arrived == may_have_arrived


async def test_blocks_that_are_too_long_are_split(bench, server):
    server.will_answer(POST, problem("msg_blocks_too_long"))
    text = " ".join(["word"] * 200)
    messages = await bench.deliver(Reply(text))
    assert len(messages) > 1
    assert " ".join(shown.text for shown in messages) == text


async def test_a_split_that_fails_halfway_is_uncertain(bench, server):
    await bench.open_chat()
    server.will_answer(POST, problem("msg_blocks_too_long"), None, web.Response(status=503))
    assert isinstance(await outcome_of(bench, Reply("word " * 200)), Uncertain)


async def test_refused_formatting_is_sent_plain(bench, server):
    server.will_answer(POST, problem("invalid_blocks"))
    (shown,) = await bench.deliver(Reply("**[Docs](https://a.example)**", markdown=True))
    assert shown.text == "Docs (https://a.example)"


async def test_a_table_is_slacks_own(bench):
    table = "| Tea | Price |\n|-|-:|\n| **Oolong** | |"
    first, second, last = await bench.deliver(
        Reply(f"Teas:\n\n{table}\n\n{table}\n\nEnjoy.", markdown=True)
    )
    assert (first.text, second.text) == ("Teas:\nTea\tPrice\nOolong\t ", "Tea\tPrice\nOolong\t ")
    assert last.text == "Enjoy."


async def test_a_table_that_slack_turns_down_is_sent_as_text(bench, server):
    server.will_answer(POST, problem("invalid_blocks"))
    (shown,) = await bench.deliver(Reply("Teas:\n\n| Tea |\n|-|\n| Oolong |", markdown=True))
    assert shown.text.split() == ["Teas:", "Tea", "------", "Oolong"]


@pytest.mark.parametrize(
    ("url", "is_own"),
    [
        ("https://files.slack.com/files-pri/a", True),
        ("http://files.slack.com/files-pri/a", False),
        ("https://files.slack.com.evil.example/a", False),
        ("https://files.slack.com@evil.example/a", False),
        ("https://notfiles.slack.com/a", False),
        ("", False),
    ],
)
def test_which_hosts_are_slacks(url, is_own):
    assert is_own_host(url, ("files.slack.com",), "https://slack.com/api/") == is_own
