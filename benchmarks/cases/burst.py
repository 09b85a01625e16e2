"""50 chats of 6 turns, each answer 200 deltas at once."""

from benchmarks.bench import Bench
from benchmarks.contenders import EVERYONE, Baseline, Nanobot, Tuned
from benchmarks.efficiency import compare_cpu
from benchmarks.workloads import BURST

PLACE = 1
TITLE = "50 chats × 6 turns, 200 deltas at once: turns per CPU second"


async def run(bench: Bench) -> None:
    figure = await compare_cpu(bench, "Burst", BURST, *EVERYONE)
    bench.against(TITLE, figure, Baseline, "at least", must=3)
    bench.against(TITLE, figure, Nanobot, "at least", must=15, aim=25)
    bench.against(TITLE, figure, Tuned, "at least", aim=1)
