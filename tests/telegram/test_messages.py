"""What users send, and what the core is handed."""

import pytest

from chatlane.messages import Activity, Button, InboundMessage, Joined, Quote, Reply

BOB = {"id": 7, "is_bot": False, "first_name": "Bob"}
PLACE = {"latitude": 38.7, "longitude": -9.1}


async def test_a_private_message(ada, heard):
    update = ada.says("Hello")
    assert await heard() == [
        InboundMessage(
            channel="telegram:42",
            event_id="telegram:7000000001:42:1",
            sender="telegram:42",
            sender_name="Ada Lovelace",
            sender_is_bot=False,
            message_id="1",
            sent_at=update["message"]["date"],
            text="Hello",
        )
    ]


@pytest.mark.parametrize(
    ("typed", "text", "addressed"),
    [
        ("@lane_bot hello", "hello", True),
        ("😀 @Lane_Bot, hello", "😀 hello", True),
        ("hello @lane_bot", "hello", True),
        ("@lane_bot", "@lane_bot", True),
        ("@lane_bot /status", "/status", True),
        ("/stop@LANE_bot all", "/stop all", True),
        ("/stop", "/stop", False),
        ("lunch?", "lunch?", False),
        ("@lane_bot2 hello", "@lane_bot2 hello", False),
        ("write to me@lane_bot.org", "write to me@lane_bot.org", False),
        ("https://example.com/@lane_bot", "https://example.com/@lane_bot", False),
    ],
)
async def test_group_talk_is_addressed_only_when_it_names_the_bot(
    ada, team, heard, typed, text, addressed
):
    ada.inside(team).says(typed)
    (event,) = await heard()
    assert (event.text, event.addressed, event.room) == (text, addressed, f"telegram:{team.id}")


async def test_in_private_a_handle_in_mid_sentence_stays(ada, heard):
    ada.says("Is @lane_bot your name?")
    assert [e.text for e in await heard()] == ["Is @lane_bot your name?"]


async def test_a_handle_in_code_addresses_nobody(ada, team, heard):
    ada.inside(team).says("try @lane_bot", [{"type": "code", "offset": 4, "length": 9}])
    assert [(e.text, e.addressed) for e in await heard()] == [("try `@lane_bot`", False)]


async def test_what_is_not_for_the_bot_is_ignored(telegram, ada, team, heard):
    member = ada.inside(team)
    member.says("/stop@other_bot")
    member.sends(new_chat_title="Crew")
    member.says("News", is_automatic_forward=True, sender_chat={"id": -9, "type": "channel"})
    telegram.user("Parrot", is_bot=True).inside(team).says("@lane_bot hello")
    ada.removes_bot()
    assert await heard() == []


async def test_topics_are_channels_but_reply_threads_are_not(ada, team, heard):
    ada.inside(team, topic=7).says("in a topic")
    ada.inside(team).says("in a thread", reply_to=ada.inside(team).says("root"))
    topic, _, thread = await heard()
    assert (topic.channel, topic.room) == (f"telegram:{team.id}:7", f"telegram:{team.id}")
    assert topic.quote is None
    assert thread.channel == f"telegram:{team.id}"


async def test_a_reply_to_the_bot_is_addressed_to_it(ada, team, heard, deliver):
    await deliver(Reply("Lisbon or Porto."), team)
    ada.inside(team).says("Why?", reply_to=team.messages[0])
    ada.inside(team).says("And this?", reply_to=team.messages[0], quote={"text": "Porto"})
    whole, part = await heard()
    assert whole.addressed
    assert whole.quote == Quote("Lisbon or Porto.", "Lane", from_bot=True)
    assert part.quote.text == "Porto"


async def test_asking_about_somebodys_photo_brings_the_photo(telegram, adapter, ada, team, heard):
    photo = telegram.user("Bob").inside(team).sends_photo(b"a cat", caption="Mine")
    ada.inside(team).says("@lane_bot what is this?", reply_to=photo)
    _, question = await heard()
    assert question.quote == Quote("Mine", "Bob", sender="telegram:100002")
    assert await adapter.download(question.attachments[0], 100) == b"a cat"


async def test_a_quote_from_another_chat(telegram, ada, heard):
    external = {"origin": {"type": "user", "sender_user": BOB}, "voice": telegram.add_file(b"Ogg")}
    ada.says("True?", external_reply=external, quote={"text": "Cats fly"})
    (event,) = await heard()
    assert (event.quote, event.attachments[0].kind) == (
        Quote("Cats fly", "Bob", sender="telegram:7"),
        "audio",
    )


@pytest.mark.parametrize(
    ("origin", "name"),
    [
        ({"type": "user", "sender_user": BOB}, "Bob"),
        ({"type": "hidden_user", "sender_user_name": "Shy"}, "Shy"),
        ({"type": "channel", "chat": {"id": -9, "type": "channel", "title": "News"}}, "News"),
    ],
)
async def test_a_forward_keeps_its_words_and_author(ada, team, heard, origin, name):
    ada.inside(team).says("/new@lane_bot", forward_origin=origin)
    (event,) = await heard()
    assert (event.text, event.forwarded_from, event.addressed) == ("/new@lane_bot", name, False)


async def test_an_anonymous_admin_speaks_as_the_group(telegram, team, heard):
    placeholder = telegram.user("Group", id=1087968824, is_bot=True).inside(team)
    placeholder.says("@lane_bot hello", sender_chat=team.describe())
    (event,) = await heard()
    assert (event.sender, event.sender_name) == (f"telegram:{team.id}", "Team")
    assert event.anonymous


async def test_hidden_links_and_code_blocks_reach_the_model(ada, heard):
    link = {"type": "text_link", "offset": 3, "length": 4, "url": "https://example.com/a"}
    code = {"type": "pre", "offset": 12, "length": 5, "language": "py"}
    ada.says("😀 this and x = 1", [link, code])
    (event,) = await heard()
    assert event.text == "😀 this (https://example.com/a) and \n```py\nx = 1\n```"


async def test_a_pairing_code_pasted_in_monospace_is_still_the_code(ada, heard):
    ada.says("/start c0de", [{"type": "code", "offset": 7, "length": 4}])
    ada.says("c0de", [{"type": "code", "offset": 0, "length": 4}])
    assert [e.text for e in await heard()] == ["/start c0de", "c0de"]


async def test_a_rich_message_is_flattened(telegram, ada, team, heard):
    def paragraph(*text):
        return {"type": "paragraph", "text": list(text)}

    mention = {"type": "mention", "text": "@lane_bot", "username": "lane_bot"}
    link = {"type": "url", "text": {"type": "bold", "text": "this"}, "url": "https://a.org"}
    task = {"label": "1.", "has_checkbox": True, "is_checked": True, "blocks": [paragraph("Go")]}
    blocks = [
        paragraph(mention, " check ", link),
        {"type": "list", "items": [task]},
        {"type": "table", "cells": [[{"text": "a"}, {"text": "b"}], [{"text": "1"}, {}]]},
        {"type": "pre", "text": "x = 1", "language": "py"},
        {"type": "photo", "photo": [telegram.add_file(b"x")], "caption": {"text": "A cat"}},
        {"type": "not_invented_yet", "text": "New"},
    ]
    ada.inside(team).sends(rich_message={"blocks": blocks})
    (event,) = await heard()
    assert event.text == (
        "check **this** (https://a.org)\n1. [x] Go\na | b\n1 | \n```py\nx = 1\n```\nA cat\nNew"
    )
    assert event.addressed and len(event.attachments) == 1


async def test_files_are_sorted_by_what_a_model_can_do_with_them(telegram, ada, heard):
    ada.sends_photo(caption="Look")
    ada.sends_document("a.png", b"x", "image/png")
    ada.sends_document("a.heic", b"x", "image/heic")
    ada.sends_document("a.pdf", b"x", "application/pdf")
    ada.sends_voice()
    ada.sends(video_note=telegram.add_file(b"x"))
    events = await heard()
    assert events[0].text == "Look"
    assert [(a.kind, a.mime, a.name) for e in events for a in e.attachments] == [
        ("image", "image/jpeg", ""),
        ("image", "image/png", "a.png"),
        ("document", "image/heic", "a.heic"),
        ("document", "application/pdf", "a.pdf"),
        ("audio", "audio/ogg", ""),
        ("audio", "video/mp4", ""),
    ]


async def test_what_cannot_be_read_is_named(telegram, ada, heard):
    clip = telegram.add_file(b"x")
    ada.sends_sticker()
    ada.sends(video=clip, caption="Watch")
    ada.sends(animation=clip, document=clip)
    assert [(e.unreadable, e.text, e.attachments) for e in await heard()] == [
        ("a sticker", "", ()),
        ("a video", "Watch", ()),
        ("an animation", "", ()),
    ]


async def test_places_contacts_and_polls_become_text(ada, heard):
    ada.sends(location=PLACE)
    ada.sends(location=PLACE, venue={"title": "Castle", "address": "Lisbon", "location": PLACE})
    ada.sends(contact={"first_name": "Bob", "phone_number": "+1555"})
    ada.sends(poll={"question": "Tea?", "options": [{"text": "Yes"}, {"text": "No"}]})
    assert [e.text for e in await heard()] == [
        "[Location: 38.7, -9.1]",
        "[Location: Castle, Lisbon, 38.7, -9.1]",
        "[Contact: Bob, +1555]",
        "[Poll: Tea? Options: Yes; No]",
    ]


async def test_adding_the_bot_to_a_group(ada, team, heard):
    ada.inside(team).adds_bot()
    ada.inside(team).removes_bot()
    (event,) = await heard()
    assert isinstance(event, Joined)
    assert (event.room, event.by) == (f"telegram:{team.id}", "telegram:42")


async def test_the_stop_button_stops_the_turn_it_was_shown_for(adapter, ada, heard):
    in_topic = ada.inside(ada.chat, topic=3)
    await adapter.indicate_working("telegram:42:3", Activity(turn=2**52, text="Once upon"))
    in_topic.presses_stop()
    (event,) = await heard()
    assert (event.text, event.turn) == ("/stop", 2**52)
    assert (event.channel, event.sender) == ("telegram:42:3", "telegram:42")


async def test_a_button_is_its_command_and_is_answered_once_stored(
    telegram, ada, team, intake, deliver
):
    member, channel = ada.inside(team, topic=7), f"telegram:{team.id}:7"
    await deliver(Reply("Run it?", buttons=(Button("Yes", "/approve 4f2a"),)), channel)
    intake.available.clear()
    member.presses(team.messages[0], "Yes")
    await intake.offered.wait()
    assert not telegram.calls_to("answerCallbackQuery")

    intake.available.set()
    await telegram.called("answerCallbackQuery")
    (event,) = intake.events
    assert (event.text, event.channel, event.sender) == ("/approve 4f2a", channel, "telegram:42")


async def test_formatting_that_carries_meaning_is_kept(ada, heard):
    def entity(kind, offset, length):
        return {"type": kind, "offset": offset, "length": length}

    ada.says("Monday Thursday", [entity("strikethrough", 0, 7)])
    ada.says("a\nb c\nWhy?", [entity("blockquote", 0, 5), entity("spoiler", 4, 1)])
    ada.says("yes", [entity("bold", 0, 3)])
    assert [e.text for e in await heard()] == ["~~Monday~~ Thursday", "> a\n> b ||c||\nWhy?", "yes"]


async def test_a_reply_to_any_kind_of_message_says_what_it_was(telegram, ada, team, heard):
    member, bob = ada.inside(team), telegram.user("Bob", id=7).inside(team)
    originals = [bob.sends(video=telegram.add_file(b"x"), caption="Watch"), bob.sends_voice()]
    await heard()
    for original in originals:
        member.sends_photo(caption="Compare", reply_to=original)
    member.says("And this?", reply_to_story={"chat": team.describe(), "id": 1})
    video, voice, story = await heard()
    assert (video.quote.text, story.quote.text) == ("[a video] Watch", "[a story]")
    assert [(a.quoted, a.sender) for a in voice.attachments] == [
        (False, None),
        (True, "telegram:7"),
    ]
    assert voice.room_title == "Team"


async def test_a_moving_location_is_no_edit(telegram, ada, heard):
    update = ada.sends(location=PLACE)
    telegram.push({"edited_message": update["message"] | {"edit_date": 1}})
    assert len(await heard()) == 1


async def test_numbers_as_strings_and_nulls_are_understood(telegram, heard):
    chat = {"id": "7", "type": "private", "title": None}
    message = {"message_id": "5", "chat": chat, "from": BOB, "text": "Hi", "entities": None}
    telegram.push({"message": message})
    assert [(e.channel, e.text) for e in await heard()] == [("telegram:7", "Hi")]
