from tests.lanes.support import message, texts


async def test_a_stop_drops_the_running_turns_reply_and_spares_the_next(broker):
    await broker.accept(message("essay"), message("next"))
    (lease,) = await broker.claim()
    assert await broker.stop() == "stopped"

    renewed = await broker.renew(lease)
    assert renewed.stopped == [lease.entries[0].id]
    assert await broker.answer(lease, "essay") == "stopped"
    assert await broker.answer(*await broker.claim(), "answer") == "committed"
    assert await broker.stream("outbox") == ["stopped", "answer"]


async def test_an_entry_that_nobody_holds_is_removed(broker):
    await broker.accept(message("one"), message("two"))
    await broker.inbox.release(*await broker.claim(), 60, "a reason")
    await broker.stop()
    assert [texts(lease) for lease in await broker.claim()] == [["two"]]


async def test_a_stop_outlives_the_worker_that_held_the_turn(broker):
    await broker.accept(message("essay"))
    (lease,) = await broker.claim()
    await broker.stop()
    await broker.expire(lease)
    assert await broker.claim() == []
    assert await broker.stream("inbox") == []


async def test_a_stop_delivered_again_hits_no_later_turn(broker):
    await broker.accept(message("one"), message("two"))
    assert await broker.stop(event_id="test:stop") == "stopped"
    assert await broker.stop(event_id="test:stop") == "duplicate"
    assert await broker.stream("inbox") == ["two"]


async def test_a_stop_button_hits_only_its_own_turn(broker):
    await broker.accept(message("one"), message("two"))
    (first,) = await broker.claim()
    await broker.answer(first)
    (second,) = await broker.claim()
    assert await broker.stop(turn=first.entries[0].serial) == "idle"
    assert await broker.stop(turn=second.entries[0].serial) == "stopped"


async def test_only_the_asker_or_an_owner_stops_a_turn(broker):
    await broker.accept(message("essay"))
    await broker.claim()
    assert await broker.stop("test:bob") == "forbidden"
    assert await broker.stop("test:owner", anyones=True) == "stopped"


async def test_stop_all_takes_only_the_users_own_messages(broker):
    await broker.accept(
        message("ada 1"),
        message("bob 1", sender="test:bob"),
        message("ada 2"),
        message("bob 2", sender="test:bob"),
    )
    (lease,) = await broker.claim()
    assert await broker.stop("test:bob", everything=True) == "stopped"
    assert await broker.answer(lease) == "committed"
    assert await broker.stream("inbox") == ["ada 2"]
