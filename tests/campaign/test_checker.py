import pytest

from chatlane.platforms.parts import REPEAT_MARK
from tests.campaign.checker import Ledger, Request, answer, check, question

FIRST = answer(7, 0, attempt=1, parts=1)
SECOND = answer(7, 1, attempt=2, parts=2).split("\n\n")


def ledger(**changes):
    fields = {
        "seen": [FIRST, *SECOND],
        "requests": [Request(0, 0, 2), Request(1, 2, 4)],
        "history": [question(7, 0), question(7, 1)],
    }
    return Ledger(7, sent=2, **fields | changes)


def test_a_marked_repeat_is_counted_and_allowed():
    findings = check([ledger(seen=[FIRST, f"{FIRST}\n\n{REPEAT_MARK}", *SECOND])])
    assert (findings.problems, findings.chunks, findings.repeated_chunks) == ({}, 3, 1)


def test_a_frozen_worker_may_finish_its_call_late():
    requests = [Request(0, 0, 9, frozen=True), Request(0, 3, 4), Request(1, 4, 5)]
    assert check([ledger(requests=requests)]).problems == {}


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"seen": SECOND}, "lost"),
        ({"seen": [FIRST, SECOND[0]]}, "lost"),
        ({"seen": [*SECOND, FIRST]}, "out of order"),
        ({"seen": [FIRST, *reversed(SECOND)]}, "out of order"),
        ({"seen": [FIRST, FIRST, *SECOND]}, "unmarked repeat"),
        ({"seen": [FIRST, answer(7, 0, attempt=3, parts=1), *SECOND]}, "committed twice"),
        ({"seen": [FIRST, *SECOND, answer(8, 0, attempt=3, parts=1)]}, "stray text"),
        ({"requests": [Request(0, 0, 2), Request(1, 1, 4)]}, "overlapping turns"),
        ({"requests": [Request(1, 0, 2), Request(0, 2, 4)]}, "out of order"),
        ({"requests": [Request(0, 0, 2, text=question(8, 0))]}, "stray text"),
        ({"history": [question(7, 0), question(7, 0), question(7, 1)]}, "committed twice"),
        ({"history": [question(7, 1)]}, "wrong history"),
    ],
)
def test_each_broken_promise_is_named(changes, problem):
    assert list(check([ledger(**changes)]).problems) == [problem]
