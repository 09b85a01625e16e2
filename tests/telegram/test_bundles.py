"""Albums and split pastes."""

import pytest


async def test_each_album_is_one_bundle(ada, heard):
    ada.sends_album([b"1", b"2", b"3"])
    ada.sends_album([b"4", b"5"])
    events = await heard()
    first, second = events[0].bundle, events[3].bundle
    assert first and second and first != second
    assert [e.bundle for e in events] == [first] * 3 + [second] * 2
    assert all(e.more_may_follow for e in events)


@pytest.mark.parametrize("caption_on", [0, 2])
async def test_a_mention_on_any_photo_addresses_the_whole_album(ada, team, heard, caption_on):
    ada.inside(team).sends_album([b"1", b"2", b"3"], "@lane_bot compare", caption_on)
    assert [e.addressed for e in await heard()] == [True] * 3


async def test_a_mention_that_arrives_late_brings_back_the_earlier_photos(ada, team, heard):
    member = ada.inside(team)
    member.sends_photo(media_group_id="9")
    (overheard,) = await heard()
    member.sends_photo(caption="@lane_bot compare", media_group_id="9")
    first, second = await heard()
    assert (overheard.addressed, first.addressed, second.addressed) == (False, True, True)
    assert first.attachments == overheard.attachments
    assert first.event_id != overheard.event_id


async def test_an_album_in_reply_to_a_photo_brings_that_photo_once(ada, heard):
    original = ada.sends_photo()
    await heard()
    for _ in range(2):
        ada.sends_photo(media_group_id="9", reply_to=original)
    assert [len(e.attachments) for e in await heard()] == [2, 1]


async def test_a_split_paste_is_one_bundle_that_ends_with_its_short_tail(ada, team, heard):
    member = ada.inside(team)
    member.says("@lane_bot " + "a" * 2556, date=100)
    events = await heard()
    member.says("b" * 3955, date=102)
    member.says("the end", date=102)
    member.says("Lunch, anyone?", date=103)
    events += await heard()
    paste = events[0].bundle
    assert [(e.bundle, e.more_may_follow, e.addressed) for e in events] == [
        (paste, True, True),
        (paste, True, True),
        (paste, False, True),
        (None, False, False),
    ]


async def test_short_messages_never_wait(ada, heard):
    ada.says("one")
    ada.says("two")
    assert [(e.bundle, e.more_may_follow) for e in await heard()] == [(None, False)] * 2


@pytest.mark.parametrize(
    ("user", "text", "date"), [(42, "/stop", 100), (42, "later", 103), (7, "not Ada", 100)]
)
async def test_what_does_not_join_a_paste(telegram, ada, team, heard, user, text, date):
    ada.inside(team).says("a" * 3000, date=100)
    telegram.user(id=user).inside(team).says(text, date=date)
    paste, other = await heard()
    assert paste.bundle and other.bundle is None


async def test_a_redelivered_paste_is_bundled_the_same_way(telegram, ada, heard):
    texts = ["before", "a" * 3000, "tail", "b" * 3000]
    updates = [ada.says(text, date=100) for text in texts]
    first_time = await heard()
    for update in updates:
        telegram.redeliver(update)
    assert await heard() == first_time


BOB = {"type": "hidden_user", "sender_user_name": "Bob"}


async def test_a_comment_and_its_forwards_are_one_bundle(ada, team, heard):
    member = ada.inside(team)
    member.says("@lane_bot is this true?", date=100)
    (comment,) = await heard()
    member.says("Cats fly", forward_origin=BOB, date=100)
    member.sends_photo(forward_origin=BOB, media_group_id="9", date=101)
    member.says("Old news", forward_origin=BOB, date=110)
    *forwards, later = await heard()
    assert not comment.more_may_follow
    assert [(e.bundle, e.addressed) for e in forwards] == [(comment.event_id, True)] * 2
    assert (later.bundle != comment.event_id, later.addressed) == (True, False)


async def test_a_comment_that_arrives_with_its_forward_is_in_the_bundle(ada, heard):
    ada.says("Is this true?", date=100)
    ada.says("Cats fly", forward_origin=BOB, date=100)
    comment, forward = await heard()
    assert comment.bundle == forward.bundle == comment.event_id
