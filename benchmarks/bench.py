"""What a case works with: warm contenders, interleaved repeats and a place for its results."""

import asyncio
import gc
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.contenders import CHATLANE, Contender
from benchmarks.results import Failure, Figure, Results, Target, ratio
from benchmarks.script import ContenderError
from benchmarks.stage import open_stage
from benchmarks.workloads import warm_up
from tests.fakes.models import FakeModel, FakeOpenAI

Kind = TypeVar("Kind", bound=Contender)
Measure = Callable[[Any], Awaitable[dict[str, float]]]
"""Takes a contender, and gives one sample of each figure, by title."""


class Bench:
    def __init__(self, folder: Path, repeats: int) -> None:
        self.folder, self.repeats = folder, repeats
        self.results = Results()
        self.case = ""
        self._shared: dict[type[Contender], Contender | None] = {}
        self._cleanup = AsyncExitStack()

    async def close(self) -> None:
        await self._cleanup.aclose()

    @asynccontextmanager
    async def fresh(
        self,
        kind: type[Kind],
        provider: type[FakeModel] = FakeOpenAI,
        *,
        is_warm: bool = True,
        **env: str,
    ) -> AsyncIterator[Kind]:
        """A warm contender for one case alone, with any further settings."""
        async with open_stage(provider) as stage, AsyncExitStack() as cleanup:
            contender = kind(stage, Path(tempfile.mkdtemp(dir=self.folder)), cleanup, **env)
            await contender.start()
            if is_warm:
                await warm_up(contender)
            yield contender

    async def shared(self, *kinds: type[Contender]) -> list[Contender]:
        """Warm contenders that all cases use. One that has failed is left out from then on."""

        async def start(kind: type[Contender]) -> None:
            self._shared[kind] = None
            with self.noting_failure(kind):
                self._shared[kind] = await self._cleanup.enter_async_context(self.fresh(kind))

        async with asyncio.TaskGroup() as starting:
            for kind in set(kinds) - self._shared.keys():
                starting.create_task(start(kind))
        return [contender for kind in kinds if (contender := self._shared[kind])]

    @contextmanager
    def noting_failure(self, kind: type[Contender]) -> Iterator[None]:
        try:
            yield
        except (ContenderError, TimeoutError) as error:
            reason = " ".join(str(error).split()) or "it did not respond in time"
            failure = Failure(self.case, kind.name, reason, is_fatal=not kind.is_optional)
            self.results.failures.append(failure)

    async def compare(
        self, contenders: Sequence[Contender], measure: Measure, repeats: int | None = None
    ) -> defaultdict[str, Figure]:
        """Measure each in turn, in an order that rotates. One that fails gets no figure at all."""
        samples: dict[Contender, list[dict[str, float]]] = {each: [] for each in contenders}
        for repeat in range(repeats or self.repeats):
            first = repeat % max(len(samples), 1)
            for contender in [*samples][first:] + [*samples][:first]:
                sample = None
                with self.noting_failure(type(contender)), collector_paused():
                    sample = await measure(contender)
                if sample is None:
                    await self._retire(contender)
                    del samples[contender]
                else:
                    samples[contender].append(sample)
        figures: defaultdict[str, Figure] = defaultdict(lambda: Figure("", {}))
        for contender, taken in samples.items():
            for title in taken[0]:
                figures[title].title = title
                figures[title].samples[contender.name] = [sample[title] for sample in taken]
        self.results.figures += figures.values()
        return figures

    def target(self, *fields: Any, **limits: float) -> None:
        """Takes the fields of a `Target`."""
        self.results.targets.append(Target(*fields, **limits))

    def against(
        self, title: str, figure: Figure, peer: type[Contender], bound: str, **limits: float
    ) -> None:
        """A target for both ways to run chatlane, as a multiple of the peer's figure."""
        for kind in CHATLANE:
            times = ratio(figure.median(kind.name), figure.median(peer.name))
            self.target(title, kind.name, times, f"× {peer.name}", bound, **limits)

    async def _retire(self, contender: Contender) -> None:
        """End it now, or its backlog would slow the others."""
        await contender.cleanup.aclose()
        if self._shared.get(type(contender)) is contender:
            self._shared[type(contender)] = None


@contextmanager
def collector_paused() -> Iterator[None]:
    """A pause in the fakes' process would be charged to the contender."""
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
