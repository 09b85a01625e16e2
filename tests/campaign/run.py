"""One campaign. The seed fixes who writes and which faults come; their timing is the machine's."""

import asyncio
import itertools
import json
import random
import time
from collections import Counter
from dataclasses import dataclass

from tests.campaign import checker
from tests.campaign.checker import Findings, Ledger, Request
from tests.campaign.faults import GROUPS, KINDS, LEASE_S, SHORT_TIMEOUTS
from tests.campaign.fleet import SERVICES
from tests.campaign.stage import staged
from tests.fakes.models import Reply
from tests.waiting import eventually

DRAIN_S = 120
REDELIVERED_SHARE = 0.02


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    messages: int = 10_000
    """At least: people go on writing until the last fault is over."""
    faults: int = 200
    chats: int = 100
    per_second: float = 30
    slow_share: float = 0.05
    kinds: tuple[str, ...] = tuple(KINDS)
    sabotage: tuple = ()


@dataclass
class Result:
    messages: int
    model_calls: int
    faults: Counter
    seconds: float
    findings: Findings


async def run_campaign(plan, folder):
    async with staged(folder) as stage:
        return await Campaign(plan, stage).run()


class Campaign:
    def __init__(self, plan, stage):
        self._plan, self._stage = plan, stage
        self._ledgers = [Ledger(chat) for chat in range(plan.chats)]
        self._people = [stage.telegram.user(f"Person {chat}") for chat in range(plan.chats)]
        self._attempts = itertools.count(1)
        self._struck = Counter()

    async def run(self):
        stage, fleet = self._stage, self._stage.fleet
        stage.model.respond = self._respond
        fleet.env |= {"REDIS_URL": stage.proxy.url, "CHATLANE_LEASE_SECONDS": str(LEASE_S)}
        fleet.changes = [*SHORT_TIMEOUTS, *self._plan.sabotage]
        await fleet.start(*SERVICES, *SERVICES)

        started = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            breaking = [tasks.create_task(self._break(*group)) for group in self._schedule()]
            await self._talk(lambda: all(task.done() for task in breaking))
        try:
            await eventually(stage.is_idle, DRAIN_S)
            stuck = False
        except TimeoutError:
            stuck = True
        seconds = time.monotonic() - started

        await self._fill_ledgers()
        findings = checker.check(self._ledgers)
        if stuck:
            findings.problems["stuck"].append(f"work was left after {DRAIN_S} s")
        for kind, detail in self._troubles_of_processes():
            findings.problems[kind].append(detail)
        messages = sum(ledger.sent for ledger in self._ledgers)
        calls = sum(len(ledger.requests) for ledger in self._ledgers)
        return Result(messages, calls, self._struck, seconds, findings)

    def _rng(self, *purpose):
        return random.Random(repr((self._plan.seed, *purpose)))

    def _schedule(self):
        """Each group's faults. Every kind comes once before any comes again."""
        rng, kinds, drawn = self._rng("faults"), self._plan.kinds, []
        while len(drawn) < self._plan.faults:
            drawn += rng.sample(kinds, len(kinds))
        del drawn[self._plan.faults :]
        return [(group, [k for k in drawn if k in names]) for group, names in GROUPS.items()]

    async def _break(self, group, kinds):
        rng, started = self._rng(group), time.monotonic()
        span_s = self._plan.messages / self._plan.per_second
        for position, kind in enumerate(kinds):
            due = started + span_s * (position + rng.random() / 2) / len(kinds)
            await asyncio.sleep(max(due - time.monotonic(), 0.3))
            await KINDS[kind](stage=self._stage, rng=rng)
            self._struck[kind] += 1

    async def _talk(self, faults_are_over):
        rng, sent, started = self._rng("talk"), 0, time.monotonic()
        while sent < self._plan.messages or not faults_are_over():
            ledger = rng.choice(self._ledgers)
            for _ in range(rng.choice((1, 1, 1, 2, 4))):
                update = self._people[ledger.chat].says(checker.question(ledger.chat, ledger.sent))
                if rng.random() < REDELIVERED_SHARE:
                    self._stage.telegram.redeliver(update)
                ledger.sent += 1
                sent += 1
            await asyncio.sleep(started + sent / self._plan.per_second - time.monotonic())

    def _respond(self, asked):
        if not (match := checker.QUESTION.match(asked.question)):
            return "A summary."
        rng = self._rng(match[0])
        parts = 3 if rng.random() < 0.1 else 1
        text = checker.answer(*match.groups(), next(self._attempts), parts)
        delay = 0.3 if rng.random() < self._plan.slow_share else 0.005
        return Reply([text[:10], text[10:]], delay=delay)

    async def _fill_ledgers(self):
        stage = self._stage
        for asked in stage.model.requests:
            if match := checker.QUESTION.match(asked.question):
                started, ended = asked.started_at, asked.ended_at or time.monotonic()
                freezes = stage.fleet.with_key(asked.key).freezes
                frozen = any(since < ended and started < until + 1 for since, until in freezes)
                request = Request(int(match[2]), started, ended, asked.text, frozen)
                self._ledgers[int(match[1])].requests.append(request)
        for ledger, person in zip(self._ledgers, self._people, strict=True):
            ledger.seen = person.chat.texts
            turns = await stage.redis.lrange(f"chatlane:history:telegram:{person.id}", 0, -1)
            ledger.history = [json.loads(turn)["question"] for turn in turns]

    def _troubles_of_processes(self):
        token = self._stage.telegram.token.partition(":")[2]
        for member in self._stage.fleet.members:
            output = member.output
            if member.status is not None and not member.ended_by_us:
                yield "a service died", output[-2000:]
            elif "Traceback" in output:
                yield "a traceback", output[output.index("Traceback") :][:1500]
            if token in output or member.key in output:
                yield "a secret in a log", member.service
