"""The worker service."""

import asyncio
from collections.abc import Sequence

from chatlane.botfile import BotFile
from chatlane.broker.consumer import Consumer
from chatlane.broker.database import Database
from chatlane.broker.inbox import Inbox
from chatlane.settings import Settings
from chatlane.worker.answering import Answering
from chatlane.worker.failover import Failover
from chatlane.worker.indicator import Indicator
from chatlane.worker.jobs import retention_job, run_jobs
from chatlane.worker.models.base import Model
from chatlane.worker.runner import Runner


async def run_worker(
    database: Database,
    settings: Settings,
    bot_file: BotFile,
    models: Sequence[Model],
    stopping: asyncio.Event,
) -> None:
    names = [model.name for model in models]
    inbox = Inbox(database, settings, names)
    indicator = Indicator(inbox)
    answering = Answering(database, bot_file, Failover(database, settings, models))
    runner = Runner(inbox, settings, answering, indicator)
    consumer = Consumer(
        inbox,
        runner.handle,
        capacity=settings.worker_concurrency,
        drain_s=settings.drain_seconds,
        detail=", ".join(names),
        on_stop=runner.stop,
    )

    async def relay_stops() -> None:
        async for entry_id in inbox.stops():
            runner.stop(entry_id)

    try:
        async with asyncio.TaskGroup() as tasks:
            jobs = run_jobs(database, [retention_job(database, settings)])
            helpers = [tasks.create_task(loop) for loop in (indicator.run(), relay_stops(), jobs)]
            await consumer.run(stopping)
            for helper in helpers:
                helper.cancel()
    finally:
        for model in models:
            await model.close()
