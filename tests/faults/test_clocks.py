import asyncio
import time

import pytest
import time_machine

from chatlane.extension import Job
from chatlane.settings import Settings
from chatlane.worker.jobs import run_jobs
from tests.waiting import eventually


@pytest.mark.parametrize("step_s", [10, 3600])
async def test_timed_jobs_go_on_when_a_workers_clock_steps_back(real_database, step_s):
    runs = []

    async def run(database, settings):
        runs.append(time.time())

    jobs = asyncio.create_task(run_jobs(real_database, Settings(), [Job("tick", 1, run)]))
    try:
        await eventually(lambda: runs)
        stepped_at = time.time()
        with time_machine.travel(stepped_at - step_s):
            await eventually(lambda: runs[-1] < stepped_at - 1)
    finally:
        jobs.cancel()
        await asyncio.wait([jobs])
