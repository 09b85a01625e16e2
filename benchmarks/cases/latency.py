"""One chat and an instant model: the time that the bot adds to a turn."""

from benchmarks.bench import Bench
from benchmarks.contenders import BASELINES, CHATLANE, Baseline, Contender, Tuned
from benchmarks.workloads import idle_latency_ms

PLACE = 3
SHORT = "One chat, a one-line answer: ms added"
LONG = "One chat, 200 deltas at once: ms added"


async def measure(contender: Contender) -> dict[str, float]:
    return {
        SHORT: await idle_latency_ms(contender),
        LONG: await idle_latency_ms(contender, deltas=200),
    }


async def run(bench: Bench) -> None:
    figures = await bench.compare(await bench.shared(*CHATLANE, *BASELINES), measure)
    # The short answer is the harder test: a faster stream reader cannot hide the fsyncs.
    for title, must in ((SHORT, 1.25), (LONG, 1)):
        bench.against(title, figures[title], Baseline, "at most", must=must)
        bench.against(title, figures[title], Tuned, "at most", aim=1)
