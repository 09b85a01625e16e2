"""100 chats at once, each answer 200 deltas, 20 ms apart."""

from benchmarks.bench import Bench
from benchmarks.contenders import BASELINES, CHATLANE, Baseline, Tuned
from benchmarks.efficiency import compare_cpu
from benchmarks.workloads import PACED

PLACE = 2
TITLE = "100 chats at once, deltas 20 ms apart: turns per CPU second"


async def run(bench: Bench) -> None:
    figure = await compare_cpu(bench, "Paced", PACED, *CHATLANE, *BASELINES)
    bench.against(TITLE, figure, Baseline, "at least", must=3)
    bench.against(TITLE, figure, Tuned, "at least", aim=1)
