"""Work that is timed or can wait, on arq."""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec
import structlog
from arq import ArqRedis, Worker, cron
from arq.cron import CronJob

from chatlane.broker.database import Database, is_outage
from chatlane.settings import Settings
from chatlane.store.retention import apply_retention

log = structlog.get_logger()

POLL_S = 1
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
        # arq also encodes the exception of a job that a crash cut short.
        "job_serializer": msgspec.msgpack.Encoder(enc_hook=repr).encode,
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
            poll_delay=POLL_S,
            **codec,
        )
        try:
            await worker.main()
        except Exception as error:
            # Whatever arq makes of a lost connection, the worker's turns must go on.
            if not is_outage(error):
                log.warning("Timed jobs failed, and start again", reason=repr(error))
            await asyncio.sleep(POLL_S)
        finally:
            for task in worker.tasks.values():
                task.cancel()
            await asyncio.gather(*worker.tasks.values(), return_exceptions=True)
