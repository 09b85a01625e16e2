"""The worker service."""

import asyncio
from contextlib import AsyncExitStack
from typing import Any

from arq import cron
from arq.cron import CronJob

from chatlane.botfile import BotFile
from chatlane.broker.consumer import Consumer
from chatlane.broker.database import Database
from chatlane.broker.inbox import Inbox
from chatlane.environment import Environment
from chatlane.settings import Settings
from chatlane.store.erasure import rewrite_if_due
from chatlane.worker.answering import Answering
from chatlane.worker.budget import Budget
from chatlane.worker.failover import Failover
from chatlane.worker.indicator import Indicator
from chatlane.worker.jobs import retention_job, run_jobs
from chatlane.worker.models import create_models
from chatlane.worker.question import QuestionReader
from chatlane.worker.reading import Reader
from chatlane.worker.roster import Roster
from chatlane.worker.runner import Runner
from chatlane.worker.summaries import Summariser
from chatlane.worker.tools.mcp import McpServers
from chatlane.worker.tools.memory import memory_tools
from chatlane.worker.tools.reminders import reminder_job, reminder_tools
from chatlane.worker.tools.steps import Journal
from chatlane.worker.tools.toolbox import Toolbox


class Worker:
    def __init__(self, env: Environment, settings: Settings) -> None:
        """Checks the bot file and the settings, without using Redis or the network."""
        self._env = env
        self._settings = settings
        self._bot_file = BotFile(settings.bot_path)
        self._models = create_models(env, settings)
        self._reader = Reader(env, settings)

    async def run(self, database: Database, stopping: asyncio.Event) -> None:
        async with AsyncExitStack() as resources:
            for model in self._models:
                resources.push_async_callback(model.close)
            resources.push_async_callback(self._reader.close)
            servers = await resources.enter_async_context(McpServers(self._env))
            built_ins = {
                "memory": memory_tools(database),
                "reminders": reminder_tools(database, self._settings),
            }
            await self._serve(database, Toolbox(self._bot_file, built_ins, servers), stopping)

    async def _serve(self, database: Database, toolbox: Toolbox, stopping: asyncio.Event) -> None:
        settings, names = self._settings, [model.name for model in self._models]
        inbox = Inbox(database, settings, names)
        indicator, budget = Indicator(inbox), Budget(database, settings)
        journal = Journal(database, settings.history_ms)
        roster = Roster(self._models, settings)
        failover = Failover(database, settings, roster, budget)
        questions = QuestionReader(database, self._reader, journal)
        answering = Answering(database, settings, questions, toolbox, failover, journal)
        runner = Runner(inbox, settings, answering, indicator, budget)
        consumer = Consumer(
            inbox,
            runner.handle,
            capacity=settings.worker_concurrency,
            drain_s=settings.drain_seconds,
            detail=", ".join(names),
            on_stop=runner.stop,
        )
        jobs = [
            retention_job(database, settings),
            reminder_job(database, settings),
            _rewrite_job(database),
            Summariser(database, settings, roster, budget).job(),
        ]

        async def relay_stops() -> None:
            async for entry_id in inbox.stops():
                runner.stop(entry_id)

        async with asyncio.TaskGroup() as tasks:
            # Asking for the kit connects to MCP servers before the first turn needs them.
            beside = (indicator.run(), relay_stops(), run_jobs(database, jobs), toolbox.kit())
            helpers = [tasks.create_task(work) for work in beside]
            await consumer.run(stopping)
            for helper in helpers:
                helper.cancel()


def _rewrite_job(database: Database) -> CronJob:
    async def rewrite(ctx: dict[Any, Any]) -> None:
        await rewrite_if_due(database)

    return cron(rewrite, name=database.key("rewrite"), second=30, run_at_startup=True)
