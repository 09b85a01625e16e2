"""What recall, fsyncs, and pacing with caps each cost: the services with and without them."""

from statistics import median

from benchmarks.bench import Bench
from benchmarks.cases import latency, long_chats
from benchmarks.contenders import Baseline, Contender, Services
from benchmarks.contenders.variants import WithLimits, WithoutFsync, WithoutRecall
from benchmarks.efficiency import compare_cpu
from benchmarks.workloads import Load, play

SHORT_BURST = Load(chats=100, turns=WithLimits.MOST_TURNS, deltas=200)
SHORT_CHAT = Load(chats=1, turns=WithLimits.MOST_TURNS, deltas=1, pause=0.02)
SHORT_CHATS = 8


async def latency_of_short_chats(contender: Contender) -> dict[str, float]:
    runs = [await play(contender, SHORT_CHAT) for _ in range(SHORT_CHATS)]
    return {"Short chats, a one-line answer: ms added": median(run.added_ms for run in runs)}


async def run(bench: Bench) -> None:
    lighter = await bench.shared(Services, WithoutRecall, WithoutFsync, Baseline)
    await bench.compare(lighter, long_chats.measure)
    # A repeat of these is short, and latency varies most.
    await bench.compare(lighter, latency.measure, repeats=3 * bench.repeats)

    limited = Services, WithLimits, Baseline
    await compare_cpu(bench, "Short chats in a burst", SHORT_BURST, *limited)
    await bench.compare(await bench.shared(*limited), latency_of_short_chats)
