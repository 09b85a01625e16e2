import pytest

from chatlane.adapter import Uncertain
from chatlane.messages import Activity, Reply
from chatlane.platforms import outbound
from chatlane.testing import Post
from tests.fakes.slack import problem

ANSWER = Reply("Once upon a **time**.", markdown=True, turn=7)


@pytest.fixture
def group(server):
    return server.group()


@pytest.fixture
async def question(bench, group):
    return await bench.hear(Post("A story", mention=True), group)


@pytest.fixture
def show(bench, question):
    async def show(*drafts, **facts):
        for draft in drafts:
            frame = Activity(7, draft, sender=question.sender, **facts)
            await bench.adapter.indicate_working(question.channel, frame)

    return show


async def test_the_stream_becomes_the_answer(bench, server, group, question, show):
    await show("", "Once", "Once upon")
    (stream,) = server.shown(group)
    assert (stream.text, stream.buttons, question.shows_drafts) == ("Once upon", ["Stop"], True)
    await bench.deliver(ANSWER, question.channel, group)
    (answer,) = server.shown(group)
    assert (answer.id, answer.text, answer.buttons) == (stream.id, "Once upon a time.", [])
    assert not server.calls["chat.postMessage"]


async def test_a_direct_chats_preview_becomes_the_answer(bench, server):
    channel = await bench.open_chat()
    await bench.adapter.indicate_working(channel, Activity(7, "Once"))
    await bench.deliver(ANSWER, channel)
    assert (server.texts(bench.chat), server.calls["chat.postMessage"]) == (
        ["Once upon a time."],
        1,
    )


async def test_a_stream_pings_nobody_and_no_link_is_previewed(bench, server, group, question, show):
    text = "<!channel> https://example.com/?q=private"
    await show(*(text[:end] for end in range(len(text) + 1)))
    (stream,) = server.shown(group)
    assert (stream.text.replace("\u2060", ""), "example.com" in stream.text) == (text, False)
    await bench.deliver(Reply(text, markdown=True, turn=7), question.channel, group)
    (answer,) = server.shown(group)
    assert [(shown.pings, shown.previews) for shown in (stream, answer)] == [(False, False)] * 2


async def test_a_stream_follows_a_long_answer_and_a_new_start(server, group, show):
    await show("Let me look", "a" * 100)
    await show("a" * 50 + "b", skipped=50)
    assert server.texts(group) == ["Let me look\n\n" + "a" * 100 + "b"]


async def test_a_stream_that_slack_has_ended_still_becomes_the_answer(
    bench, server, group, question, show
):
    await show("Once")
    server.api.streaming.clear()
    await show("Once upon")
    await bench.deliver(ANSWER, question.channel, group)
    assert server.texts(group) == ["Once upon a time."]


async def test_without_a_stream_the_thread_shows_a_status(server, group, show):
    server.will_answer("chat.startStream", problem("ratelimited", 429, {"Retry-After": "60"}))
    await show("", "Once")
    assert (server.is_working(group), server.calls["chat.startStream"]) == (True, 1)
    await show("", ended=True)
    assert not server.is_working(group)


@pytest.mark.parametrize("method", ["chat.stopStream", "chat.update"])
async def test_a_limit_on_finishing_holds_up_no_answer(
    bench, server, group, question, show, method
):
    await show("Once")
    server.will_answer(method, problem("ratelimited", 429, {"Retry-After": "60"}))
    await bench.deliver(ANSWER, question.channel, group)
    assert server.texts(group) == ["Once upon a time."]


async def test_an_answer_whose_edit_was_not_confirmed_is_never_deleted(
    bench, server, group, question, show
):
    await show("Once")
    (part,) = bench.adapter.split(ANSWER)
    async with server.failing("unanswered"):
        assert isinstance(await bench.send(part, bench.delivery(question.channel)), Uncertain)
    await bench.deliver(Reply("Next"), question.channel, group)
    assert server.texts(group) == ["Once upon a time.", "Next"]


async def test_a_frame_that_lands_late_cannot_overwrite_the_answer(bench, server, monkeypatch):
    channel = await bench.open_chat()
    await bench.adapter.indicate_working(channel, Activity(7, "Once"))
    monkeypatch.setattr(outbound, "ACTIVITY_TIMEOUT_S", 0.05)
    server.will_hold("chat.update", before=True)
    await bench.adapter.indicate_working(channel, Activity(7, "Once upon"))
    (preview,) = server.shown(bench.chat)
    await bench.deliver(ANSWER, channel)
    (answer,) = server.shown(bench.chat)
    assert answer.id != preview.id
