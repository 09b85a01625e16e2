import pytest

from chatlane.adapter import Refused, RetryLater, Sent
from chatlane.messages import Activity, Button, File, Reply
from chatlane.platforms.signal.ids import room_id
from chatlane.platforms.signal.parts import MAX_BYTES, MAX_FILE_BYTES
from tests.fakes.signal import RpcError


async def test_links_are_written_out_and_other_styles_kept(send, ada):
    source = "😀 [docs](https://example.com) ~~old~~\n\n> said\n\n```py\nx = 1\n```"
    await send(Reply(source, markdown=True), ada.id)
    (seen,) = ada.chat.messages
    assert seen.text.startswith("😀 docs (https://example.com) old")
    assert seen.styled == [("STRIKETHROUGH", "old"), ("ITALIC", "said"), ("MONOSPACE", "x = 1")]


async def test_buttons_are_commands_to_type(send, ada):
    buttons = (Button("Approve", "/approve 4f2a"), Button("Deny", "/deny 4f2a"))
    menu, full = "Approve: /approve 4f2a\nDeny: /deny 4f2a", "x" * MAX_BYTES
    for text in ("Run it?", full):
        await send(Reply(text, buttons=buttons), ada.id)
    assert ada.chat.texts == [f"Run it?\n\n{menu}", full, menu]


@pytest.mark.parametrize(
    ("name", "mime", "sent_as"),
    [
        ("a, b; c=d+é 100%.txt", "text/plain; charset=utf-8", "text/plain"),
        ("../report.pdf", "", "application/octet-stream"),
    ],
)
async def test_a_file_keeps_its_name_whatever_is_in_it(send, ada, name, mime, sent_as):
    assert await send(Reply("", files=(File(name, mime, b"data"),)), ada.id) == [Sent()]
    assert ada.chat.messages[0].files == [(name, sent_as, b"data")]


async def test_the_user_hears_of_a_file_that_cannot_be_sent(send, ada):
    files = (File("a.txt", "text/plain", b""), File("b.zip", "a/b", bytes(MAX_FILE_BYTES + 1)))
    await send(Reply("", files=files), ada.id)
    assert ada.chat.texts == [
        "I could not send a.txt: the file is empty.",
        "I could not send b.zip: the file is larger than 14 MB.",
    ]


async def test_a_reply_that_reached_some_members_is_not_sent_again(signal, send, ada, bob):
    team = signal.group(ada, bob)
    bob.account.result = {"type": "NETWORK_FAILURE"}
    assert await send(Reply("Hi"), room_id(team.group_id)) == [Sent()]
    ada.account.result = {"type": "UNREGISTERED_FAILURE"}
    (outcome,) = await send(Reply("Anyone?"), room_id(team.group_id))
    assert isinstance(outcome, RetryLater)
    assert outcome.may_have_arrived
    assert team.texts == ["Hi"]


@pytest.mark.parametrize(
    ("result", "kind", "words"),
    [
        ("IDENTITY_FAILURE", Refused, "signal-cli trust"),
        ("INVALID_PRE_KEY_FAILURE", Refused, "PRE_KEY"),
    ],
)
async def test_a_result_decides_the_outcome(send, ada, result, kind, words):
    ada.account.result = {"type": result}
    (outcome,) = await send(Reply("Hi"), ada.id)
    assert isinstance(outcome, kind)
    assert words in outcome.reason


@pytest.mark.parametrize(
    ("fault", "kind", "seconds"),
    [
        (RpcError(-4, "Untrusted"), Refused, None),
        (RpcError(-5, "Rate limit exceeded"), RetryLater, 60),
        (RpcError(-32602, "Specified account does not exist"), RetryLater, None),
        (502, RetryLater, None),
    ],
)
async def test_an_error_without_results_decides_too(signal, send, ada, fault, kind, seconds):
    with signal.failing(fault):
        (outcome,) = await send(Reply("Hi"), ada.id)
    assert (type(outcome), getattr(outcome, "seconds", None)) == (kind, seconds)


async def test_a_group_that_the_bot_has_left_is_refused(signal, send, ada):
    team = signal.group(ada)
    team.has_bot = False
    assert isinstance((await send(Reply("Hi"), room_id(team.group_id)))[0], Refused)


async def test_typing_is_signalled_sparingly_and_stopped(adapter, send, ada):
    for text in ("", "An", "An answer"):
        await adapter.indicate_working(ada.id, Activity(1, text))
    assert ada.chat.typing == [True]
    await send(Reply("The answer to /status"), ada.id)
    await adapter.indicate_working(ada.id, Activity(1))
    await adapter.indicate_working(ada.id, Activity(1, ended=True))
    assert ada.chat.typing == [True, True, False]
