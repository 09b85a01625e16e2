"""The planner's share of a turn's CPU, routing included."""

import random
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.contenders import Services
from benchmarks.results import Cost
from benchmarks.wide.meter import note
from benchmarks.workloads import BURST, play
from chatlane.botfile import load_bot
from chatlane.planner import Bot
from training.corpus import read_examples

IS_WIDE = True
FAQ = Path(__file__).parents[2] / "examples/bots/faq/bot.toml"
PLAN = "Planning, routing included: CPU µs a message, over the training examples"
SHARE = "Planning, timed on its own: share of a burst turn's CPU, in %"
UNIT = "CPU µs a message"


def synthetic_bot(size: int) -> Bot:
    """A component for each topic, and a cue of random letters for each."""
    rng = random.Random(0)
    cues = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=8)) for _ in range(size)]
    return Bot(
        [{"id": cue, "type": "skill", "body": "word" * 100, "topics": [cue]} for cue in cues],
        topics={cue: {"cues": [cue]} for cue in cues},
    )


def planning_cost(bot: Bot, texts: Sequence[str]) -> Cost:
    bot.plan_turn("Load the router's model first.")
    started = time.process_time()
    for text in texts:
        bot.plan_turn(text)
    return Cost(1e6 * (time.process_time() - started) / len(texts))


async def run(bench: Bench) -> None:
    rng = random.Random(0)
    texts = [example.text for example in read_examples("examples")]
    rng.shuffle(texts)

    async def measure(contender: Services) -> dict[str, float]:
        turn_us = 1e6 / (await play(contender, BURST)).turns_per_cpu_second
        plan_us = planning_cost(load_bot(None), texts).value
        return {PLAN: plan_us, SHARE: 100 * plan_us / turn_us}

    figures = await bench.compare(await bench.shared(Services), measure)
    share = figures[SHARE].median(Services.name)
    bench.target(SHARE, Services.name, share, "%", "at most", must=5)
    for _ in range(bench.repeats):
        for size in (10_000, 100_000):
            pastes = [" ".join(rng.choices(texts, k=size // 20))[:size] for _ in range(100)]
            cost = planning_cost(load_bot(FAQ), pastes)
            note(bench, "Planning {} characters, with topics", UNIT, 10_000, size, cost)
        for size in (100, 1000):
            cost = planning_cost(synthetic_bot(size), texts)
            note(bench, "Planning among {} components", UNIT, 100, size, cost)
