"""Resident memory when warm and idle. `streams` measures what each stream adds."""

from benchmarks.bench import Bench
from benchmarks.contenders import EVERYONE, Baseline, Contender, OneProcess, Services
from benchmarks.results import ratio

PLACE = 5
TOTAL = "Idle memory: MB"


async def measure(contender: Contender) -> dict[str, float]:
    sizes = {process: size / 1e6 for process, size in contender.idle_bytes.items()}
    parts = {f"{TOTAL} in {process}": size for process, size in sizes.items() if len(sizes) > 1}
    return {TOTAL: sum(sizes.values())} | parts


async def run(bench: Bench) -> None:
    figures = await bench.compare(await bench.shared(*EVERYONE), measure, repeats=1)
    worker = figures[f"{TOTAL} in worker"].median(Services.name)
    bench.target("Memory of an idle worker", Services.name, worker, " MB", "at most", must=100)
    total = figures[TOTAL].median(Services.name)
    bench.target("Idle memory, with Redis", Services.name, total, " MB", "at most", must=400)
    times = ratio(figures[TOTAL].median(OneProcess.name), figures[TOTAL].median(Baseline.name))
    bench.target(
        "Idle memory, with Redis", OneProcess.name, times, "× baseline", "at most", must=1.5
    )
