"""The wide cases' tools notice missing work and a blocked service."""

import asyncio
import signal

import pytest

from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.cases.files import picture
from benchmarks.results import Cost
from benchmarks.script import ContenderError
from benchmarks.wide import inputs
from benchmarks.wide.desk import Ticket, open_desk
from benchmarks.wide.meter import note, probing


async def test_a_frozen_service_and_a_missing_image_are_both_noticed(tmp_path):
    photo = picture(inputs.picture, 0.1)
    async with open_desk(Bench(tmp_path, repeats=1)) as desk:
        assert await desk.talk(desk.people(2), 1, photo) == 2

        running = desk.contender.running["run"]
        async with probing(desk.contender) as cost:
            running.signal(signal.SIGSTOP)
            await asyncio.sleep(1)
            running.signal(signal.SIGCONT)
        assert cost.held_ms > 100

        with pytest.raises(ContenderError, match="not shown"):
            await desk.talk(desk.people(1), 1, Ticket(is_complete=photo.is_complete))


def test_the_table_shows_both_sizes_their_ratio_and_the_worst_waits(tmp_path):
    bench = Bench(tmp_path, repeats=1)
    for size, cost in ((500, Cost(2, 4)), (5000, Cost(15, 30))):
        note(bench, "{} pages", "ms", 500, size, cost)
    assert "| 500 and 5,000 pages | ms | 2 | 15 | 7.5× | 4, 30 |" in report.markdown(bench.results)
