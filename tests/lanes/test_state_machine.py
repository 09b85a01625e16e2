"""The lane scripts in any order, stale leases and repeated calls included, against a model."""

import asyncio
import itertools
import uuid
from dataclasses import dataclass, field

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from chatlane.db.client import create_client
from chatlane.db.database import Database
from chatlane.lanes.presence import Presence
from tests.lanes.support import Broker, message, texts

CHANNELS = ("test:1", "test:2")
channels, kinds = st.sampled_from(CHANNELS), st.sampled_from(("inbox", "outbox"))
ages = st.integers(0, 3)


@dataclass
class Lane:
    """What a lane should hold."""

    texts: list[str] = field(default_factory=list)
    token: str | None = None
    lapsed: bool = False
    put_off: bool = False
    stopped: bool = False
    part: int = 0

    def advance(self):
        self.texts.pop(0)
        self.token, self.lapsed, self.put_off = None, False, False
        self.stopped, self.part = False, 0


class Lanes(RuleBasedStateMachine):
    def __init__(self, url, run):
        super().__init__()
        self.run = run
        self.database = Database(create_client(url), f"test-{uuid.uuid4().hex[:8]}:")
        self.broker = Broker(self.database, lease_seconds=3600, user_rate_limit=0)
        self.queues = {"inbox": self.broker.inbox, "outbox": self.broker.outbox}
        self.lanes = {(kind, channel): Lane() for kind in self.queues for channel in CHANNELS}
        self.leases = {"inbox": [], "outbox": []}
        self.messages, self.history = [], {channel: [] for channel in CHANNELS}
        self.numbers = itertools.count()

    def teardown(self):
        self.run(self.database.redis.aclose())

    def pick(self, kind, age):
        """A recent lease, its lane, and whether it still counts."""
        lease = self.leases[kind][-1 - age % len(self.leases[kind])]
        lane = self.lanes[kind, lease.channel]
        return lease, lane, lane.token == lease.token

    @rule(channel=channels)
    def accept(self, channel):
        self.messages.append(new := message(f"m{next(self.numbers)}", channel))
        assert self.run(self.broker.accept(new)) == ["accepted"]
        self.lanes["inbox", channel].texts.append(new.text)

    @precondition(lambda self: self.messages)
    @rule(age=ages)
    def accept_again(self, age):
        old = self.messages[-1 - age % len(self.messages)]
        assert self.run(self.broker.accept(old)) == ["duplicate"]

    @rule(kind=kinds, answer_is_lost=st.sampled_from([False, False, True]))
    def claim(self, kind, answer_is_lost):
        due = {}
        for channel in CHANNELS:
            lane = self.lanes[kind, channel]
            if lane.lapsed:
                lane.token, lane.lapsed = None, False
            if lane.stopped and not lane.token:
                lane.advance()
            elif lane.texts and not (lane.token or lane.put_off):
                due[channel] = [lane.texts[0]]
        leases = self.run(self.broker.claim(self.queues[kind]))
        assert {lease.channel: texts(lease) for lease in leases} == due
        for lease in leases:
            lane = self.lanes[kind, lease.channel]
            assert lease.state.part == lane.part
            self.leases[kind].append(lease)
            if answer_is_lost:
                self.run(self.queues[kind].abandon(lease.token))
            else:
                lane.token = lease.token

    @precondition(lambda self: self.leases["inbox"])
    @rule(age=ages)
    def commit(self, age):
        lease, lane, holds = self.pick("inbox", age)
        [text] = texts(lease)
        outcome = self.run(self.broker.answer(lease, f"re {text}", history=text))
        assert outcome == ("lost" if not holds else "stopped" if lane.stopped else "committed")
        if outcome == "committed":
            self.lanes["outbox", lease.channel].texts.append(f"re {text}")
            self.history[lease.channel].append(f'"{text}"'.encode())
        if holds:
            lane.advance()

    @precondition(lambda self: self.leases["outbox"])
    @rule(age=ages, next_part=st.sampled_from([None, None, 1, 2]))
    def record_send(self, age, next_part):
        lease, lane, holds = self.pick("outbox", age)
        assert self.run(self.broker.outbox.record(lease, next_part=next_part)) == holds
        if holds and next_part is None:
            lane.advance()
        elif holds and next_part > lane.part:
            lane.part, lane.lapsed = next_part, False

    @precondition(lambda self: self.leases["inbox"])
    @rule(kind=kinds, age=ages, action=st.sampled_from(["release", "put off", "renew", "lapse"]))
    def tend(self, kind, age, action):
        kind = kind if self.leases[kind] else "inbox"
        (lease, lane, holds), queue = self.pick(kind, age), self.queues[kind]
        if action == "renew":
            renewed = self.run(
                queue.renew(Presence("holder", 1, 1, ""), {lease.channel: lease.token})
            )
            assert renewed.lost == ([] if holds else [lease.channel])
            assert bool(renewed.stopped) == (holds and lane.stopped)
            lane.lapsed &= not holds
        elif action != "lapse":
            assert self.run(queue.release(lease, 3600 * (action == "put off"))) == holds
            if holds:
                lane.token, lane.lapsed = None, False
                lane.put_off = action == "put off" and not lane.stopped
        elif holds:
            self.run(self.broker.expire(lease, queue.queue))
            lane.lapsed = True

    @precondition(lambda self: any(lane.put_off for lane in self.lanes.values()))
    @rule()
    def let_time_pass(self):
        for (kind, channel), lane in self.lanes.items():
            if lane.put_off:
                ready = self.database.key("ready", self.queues[kind].queue)
                self.run(self.database.redis.zadd(ready, {channel: 1}))
                lane.put_off = False

    @precondition(lambda self: self.messages)
    @rule(channel=channels, everything=st.booleans())
    def stop(self, channel, everything):
        lane = self.lanes["inbox", channel]
        outbox = self.lanes["outbox", channel]
        is_sending = outbox.part and outbox.texts[0].startswith("re ")
        expected = "stopped" if is_sending or len(lane.texts) > lane.stopped else "idle"
        assert self.run(self.broker.stop(channel=channel, everything=everything)) == expected
        outbox.texts.append(expected)
        if is_sending:
            outbox.advance()
            if not everything:
                return
        if everything or lane.stopped:
            del lane.texts[1 : None if everything else 2]
        if lane.texts and not lane.stopped:
            if lane.token:
                lane.stopped = True
            else:
                lane.advance()

    @invariant()
    def redis_agrees(self):
        self.run(self._compare())

    async def _compare(self):
        redis, key = self.database.redis, self.database.key
        for (kind, channel), lane in self.lanes.items():
            assert await self.broker.stream(kind, channel) == lane.texts
            is_ready, is_leased = [
                await redis.zscore(key(state, self.queues[kind].queue), channel) is not None
                for state in ("ready", "leased")
            ]
            assert (is_ready, is_leased) == (bool(lane.texts and not lane.token), bool(lane.token))
            if not lane.texts:
                assert not await redis.exists(key(kind, channel), key("lane", kind, channel))
        for channel, turns in self.history.items():
            assert await redis.lrange(key("history", channel), 0, -1) == turns
            assert await redis.exists(key("stop", channel)) == self.lanes["inbox", channel].stopped


def test_the_lanes_follow_their_model(shared_redis):
    thorough = settings(
        max_examples=60,
        stateful_step_count=50,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        run_state_machine_as_test(lambda: Lanes(shared_redis.url, runner.run), settings=thorough)
