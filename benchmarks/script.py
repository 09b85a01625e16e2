"""The model's side of a workload, and the checks on each turn. It knows no chat platform."""

import itertools
from dataclasses import dataclass, field

from benchmarks import corpus
from tests.fakes.models import Asked, Reply

SUMMARY_DELTAS = 200


class ContenderError(Exception):
    """A contender would not start, or did not do all of its work."""


@dataclass
class Turn:
    number: int
    reply: Reply
    previous: int | None
    """The chat's turn before, whose answer the model must be shown."""
    requests: list[Asked] = field(default_factory=list)
    sent_at: float = 0
    shown_at: float = 0

    @property
    def question(self) -> str:
        return corpus.question(self.number)

    @property
    def last_line(self) -> str:
        return corpus.last_line(self.number)

    @property
    def added_s(self) -> float:
        """From question to answer, less the model's own time."""
        asked = self.requests[0]
        return self.shown_at - self.sent_at - (asked.ended_at - asked.started_at)

    def check(self, shown: str) -> None:
        if len(self.requests) != 1:
            raise ContenderError(f"the model got one question {len(self.requests)} times")
        if self.previous and corpus.last_line(self.previous) not in self.requests[0].text:
            raise ContenderError("the model was not shown the chat's history")
        if corpus.words(shown) != corpus.words("".join(self.reply.deltas)):
            raise ContenderError(f"a reply differs from the model's answer: {shown!r}")
        if "**" in shown:
            raise ContenderError(f"a reply shows raw Markdown: {shown!r}")


class Script:
    """Give `respond` to a fake model."""

    def __init__(self) -> None:
        self.turns: dict[int, Turn] = {}
        self.own_requests = 0
        self._numbers = itertools.count(1)

    def conversation(self, turns: int, deltas: int, delay: float = 0) -> list[Turn]:
        """The turns of one chat, with `delay` seconds between each answer's deltas."""
        numbers = list(itertools.islice(self._numbers, turns))
        for previous, number in itertools.pairwise([None, *numbers]):
            reply = Reply(corpus.answer(number, deltas), delay=delay)
            self.turns[number] = Turn(number, reply, previous)
        return [self.turns[number] for number in numbers]

    def respond(self, asked: Asked) -> Reply:
        named = corpus.NUMBER.findall(asked.question)
        turn = self.turns.get(int(named[0])) if len(named) == 1 else None
        if turn is None or turn.last_line in asked.question:
            # Not a user's question but the contender's own, such as a request for a summary.
            self.own_requests += 1
            return Reply(corpus.answer(0, SUMMARY_DELTAS))
        turn.requests.append(asked)
        return turn.reply
