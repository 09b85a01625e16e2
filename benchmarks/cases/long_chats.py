"""20 chats that already hold 60 turns go on, with their summaries and other background work."""

from benchmarks.bench import Bench
from benchmarks.contenders import BASELINES, CHATLANE, Baseline, Contender, Tuned
from benchmarks.workloads import play_chats

PLACE = 1.5
CHATS, HELD_TURNS, TURNS, DELTAS = 20, 60, 40, 200
"""Enough for each chat to be summarised once, although it never pauses."""
BACKGROUND_S = 6
"""Timed jobs look for work every five seconds."""
TITLE = "20 chats that hold 60 turns: turns per CPU second"
HEADLINE, CPU = "Long chats: turns per CPU second", "Long chats: CPU ms per turn"
SUMMARIES = "Long chats: summaries per chat"


async def measure(contender: Contender) -> dict[str, float]:
    contender.stage.clear()
    chats = contender.stage.chats(CHATS, HELD_TURNS + TURNS, DELTAS)
    await play_chats(contender, chats, turns=slice(HELD_TURNS), settle_s=BACKGROUND_S)
    contender.stage.script.own_requests = 0
    run = await play_chats(contender, chats, turns=slice(HELD_TURNS, None), settle_s=BACKGROUND_S)
    for chat in chats:
        chat.check()
    ms = {process: 1000 * used / (CHATS * TURNS) for process, used in run.cpu_s.items()}
    parts = {f"{CPU} in {process}": used for process, used in ms.items() if len(ms) > 1}
    summaries = {SUMMARIES: contender.stage.script.own_requests / CHATS}
    return {HEADLINE: 1000 / sum(ms.values()), CPU: sum(ms.values())} | parts | summaries


async def run(bench: Bench) -> None:
    figure = (await bench.compare(await bench.shared(*CHATLANE, *BASELINES), measure))[HEADLINE]
    figure.charted = True
    bench.against(TITLE, figure, Baseline, "at least", must=2)
    bench.against(TITLE, figure, Tuned, "at least", aim=1)
