"""Work that is timed or can wait, on arq."""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec
from arq import ArqRedis, Worker, cron
from arq.cron import CronJob
from redis.exceptions import RedisError

from chatlane.broker.database import Database
from chatlane.settings import Settings
from chatlane.store.retention import apply_retention

JOB_TIMEOUT_S = 120
"""arq keeps a crashed job locked for ten seconds longer than this."""


def retention_job(database: Database, settings: Settings) -> CronJob:
    async def retention(ctx: dict[Any, Any]) -> None:
        await apply_retention(database, settings.history_days)

    # arq's own keys have no prefix, so the name keeps bots that share a Redis apart.
    return cron(retention, name=database.key("retention"), minute=17, run_at_startup=True)


async def run_jobs(database: Database, jobs: Sequence[CronJob]) -> None:
    """arq's loop ends when Redis is down or full, so this starts it again."""
    codec: dict[str, Any] = {
        "job_serializer": msgspec.msgpack.encode,
        "job_deserializer": msgspec.msgpack.decode,
    }
    queue = database.key("jobs")
    pool = ArqRedis(database.redis.connection_pool, default_queue_name=queue, **codec)
    while True:
        worker = Worker(
            cron_jobs=jobs,
            redis_pool=pool,
            queue_name=queue,
            handle_signals=False,
            job_timeout=JOB_TIMEOUT_S,
            keep_result=0,
            poll_delay=1,
            **codec,
        )
        try:
            await worker.main()
        except RedisError as error:
            await database.pause_after(error)
        finally:
            for task in worker.tasks.values():
                task.cancel()
            await asyncio.gather(*worker.tasks.values(), return_exceptions=True)
