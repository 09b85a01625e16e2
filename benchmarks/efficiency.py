"""Turns per CPU second under a load, and where that CPU goes."""

from benchmarks.bench import Bench
from benchmarks.contenders import Contender
from benchmarks.results import Figure
from benchmarks.workloads import Load, play


async def compare_cpu(bench: Bench, label: str, load: Load, *kinds: type[Contender]) -> Figure:
    headline = f"{label}: turns per CPU second"

    async def measure(contender: Contender) -> dict[str, float]:
        run = await play(contender, load)
        sample = {
            headline: run.turns_per_cpu_second,
            f"{label}: turns per second": run.turns / run.seconds,
            f"{label}: previews per turn": sum(chat.previews for chat in run.chats) / run.turns,
            f"{label}: CPU ms per turn": 1000 / run.turns_per_cpu_second,
        }
        if len(run.cpu_s) > 1:
            for process, used in run.cpu_s.items():
                sample[f"{label}: CPU ms per turn in {process}"] = 1000 * used / run.turns
        return sample

    figure = (await bench.compare(await bench.shared(*kinds), measure))[headline]
    figure.charted = True
    return figure
