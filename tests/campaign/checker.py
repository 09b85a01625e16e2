"""Compares what users sent, what the model was asked, what Redis kept and what users saw."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from chatlane.platforms.parts import REPEAT_MARK
from chatlane.worker.runner import OUTAGE_NOTICE

QUESTION_WORD = "Question"
QUESTION = re.compile(rf"{QUESTION_WORD} (\d+)-(\d+)")
CHUNK = re.compile(r"Answer (\d+)-(\d+) attempt (\d+) part (\d+) of (\d+)\.")
# The fake model notices a closed connection a moment after the worker has closed it.
NOTICING_S = 0.3


def question(chat, number):
    return f"{QUESTION_WORD} {chat}-{number}"


def answer(chat, number, attempt, parts):
    """Paragraphs that are too long to share a Telegram message."""
    filler = " word" * 600 if parts > 1 else ""
    return "\n\n".join(
        f"Answer {chat}-{number} attempt {attempt} part {part} of {parts}.{filler}"
        for part in range(1, parts + 1)
    )


@dataclass(frozen=True)
class Request:
    number: int
    started: float
    ended: float
    text: str = ""
    frozen: bool = False
    """Its worker was frozen meanwhile, and may finish this one call late."""


@dataclass
class Ledger:
    """One chat, whose questions are numbered from 0."""

    chat: int
    sent: int = 0
    requests: list[Request] = field(default_factory=list)
    history: list[str] = field(default_factory=list)
    """The questions of the last turns that were committed."""
    seen: list[str] = field(default_factory=list)


@dataclass
class Findings:
    problems: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    chunks: int = 0
    repeated_chunks: int = 0


def check(ledgers):
    findings = Findings()
    for ledger in ledgers:
        for kind, detail in [*_shown(ledger, findings), *_asked(ledger), *_kept(ledger)]:
            findings.problems[kind].append(f"chat {ledger.chat}: {detail}")
    return findings


def _shown(ledger, findings):
    copies, unmarked = Counter(), Counter()
    for text in ledger.seen:
        if (match := CHUNK.match(text)) and int(match[1]) == ledger.chat:
            chunk = tuple(map(int, match.groups()[1:]))
            copies[chunk] += 1
            unmarked[chunk] += not text.endswith(REPEAT_MARK)
        elif not text.startswith(OUTAGE_NOTICE):
            yield "stray text", text[:200]
    findings.chunks += len(copies)
    findings.repeated_chunks += copies.total() - len(copies)

    places = [(number, part) for number, _, part, _ in copies]
    if places != sorted(places):
        yield "out of order", f"saw {places}"
    yield from (("unmarked repeat", chunk) for chunk, count in unmarked.items() if count > 1)

    missing = defaultdict(dict)
    for number, attempt, part, parts in copies:
        missing[number].setdefault(attempt, set(range(1, parts + 1))).remove(part)
    for number in range(ledger.sent):
        if all(missing[number].values()):
            yield "lost", f"question {number}"
        if len(missing[number]) > 1:
            yield "committed twice", f"question {number} has {len(missing[number])} answers"


def _asked(ledger):
    busy_until, latest = 0, 0
    for request in sorted(ledger.requests, key=lambda request: request.started):
        if any(int(chat) != ledger.chat for chat, _ in QUESTION.findall(request.text)):
            yield "stray text", f"another chat's words in the prompt for {request.number}"
        if request.frozen:
            continue
        if min(busy_until, request.ended) - request.started > NOTICING_S:
            yield "overlapping turns", f"question {request.number}"
        if request.number < latest:
            yield "out of order", f"the model was asked {request.number} after {latest}"
        busy_until, latest = max(busy_until, request.ended), max(latest, request.number)


def _kept(ledger):
    asked = [question(ledger.chat, number) for number in range(ledger.sent)]
    if twice := [text for text, count in Counter(ledger.history).items() if count > 1]:
        yield "committed twice", f"{twice} in the history"
    elif ledger.history != asked[-200:]:
        yield "wrong history", ledger.history
