"""What the planner saves, and what that is worth where prefixes are cached.

python benchmarks/planner.py [--registry FILE --requests FILE]

The options take a registry, and a JSON list of {"text", "expectedFamily"}, to price as well.
"""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import click

from chatlane.botfile import load_bot
from chatlane.planner import Bot, Conversation, carry_over, plan

ROOT = Path(__file__).parents[1]
MESSAGES = ROOT / "tests/planner/data/router.jsonl"

CHATS = 200
MESSAGE_TOKENS = 30
REPLY_TOKENS = 200
SHORTEST_CACHED = 1024

Block = tuple[object, int]
"""A stretch of a request: its identity, and its tokens."""


def chat_requests(bot: Bot, texts: Sequence[str], chat: int, planned: bool) -> list[list[Block]]:
    """Each turn's request. Unplanned, it holds every component and the whole history."""
    active: dict[str, int] = {}
    requests = []
    for turn, text in enumerate(texts):
        result = bot.plan_turn(text, active=list(active))
        active = carry_over(active, result)
        blocks: list[Block] = [
            (d.id, d.tokens) for d in result.decisions if d.action == "include" or not planned
        ]
        for past in range(max(turn - result.history_turns, 0) if planned else 0, turn):
            blocks += [((chat, past), MESSAGE_TOKENS), ((chat, past, "reply"), REPLY_TOKENS)]
        requests.append([*blocks, ((chat, turn), MESSAGE_TOKENS)])
    return requests


def billed_tokens(requests: list[list[Block]], cached_price: float) -> float:
    """Mean cost of a request, if any prefix sent before is still cached."""
    seen: dict[Block, Any] = {}
    costs = []
    for request in requests:
        node, cached = seen, 0
        for block in request:
            cached += block[1] if block in node else 0
            node = node.setdefault(block, {})
        discount = cached * (1 - cached_price) if cached >= SHORTEST_CACHED else 0
        costs.append(sum(tokens for _, tokens in request) - discount)
    return mean(costs)


def report_caching(name: str, bot: Bot, texts: list[str]) -> None:
    print(f"{name}: input tokens billed per turn, everything -> planned")
    for turns in (1, 10, 30):
        rng = random.Random(0)
        chats = [rng.choices(texts, k=turns) for _ in range(CHATS)]
        everything, planned = (
            [r for n, chat in enumerate(chats) for r in chat_requests(bot, chat, n, planning)]
            for planning in (False, True)
        )
        cells = []
        for price in (1, 0.5, 0.1):
            before, after = billed_tokens(everything, price), billed_tokens(planned, price)
            cells.append(f"at {price:.0%}: {before:.0f} -> {after:.0f} ({after / before - 1:+.0%})")
        print(f"  chats of {turns:2}, cached tokens " + "; ".join(cells))


def report_savings(name: str, bot: Bot, texts: list[str]) -> None:
    saved = mean(bot.plan_turn(text).stats.saved_pct for text in texts)
    hello = bot.plan_turn("hello").stats.selected_tokens
    print(f"{name}: {bot.baseline_tokens} tokens, {hello} with hello, {saved:.1%} saved on average")


def report_registry(registry: list[dict[str, Any]], requests: list[dict[str, str]]) -> None:
    baseline = sum(entry["tokensApprox"] for entry in registry)
    saved, missing, right = [], 0, 0
    for request in requests:
        result = plan({"registry": registry, "request": {"text": request["text"]}})
        family = request["expectedFamily"]
        required = {entry["id"] for entry in registry if family in entry["requiredWhen"]}
        missing += len(required - {decision.id for decision in result.selected})
        right += result.signals.prompt_family == family
        saved.append(1 - result.budget.tokens_after_trim / baseline)
    print(
        f"registry: {baseline} tokens, {mean(saved):.3%} saved on average, {missing} required "
        f"components left out, {right} of {len(requests)} families as expected"
    )


def as_bot(registry: list[dict[str, Any]]) -> Bot:
    """The same governance, with filler of each component's size for a body."""
    kept = ["id", "type", "riskLevel", "requiredWhen", "safeToOmitWhen", "defaultAction"]
    kept += ["omissionPolicy", "retainPolicy"]
    return Bot([{k: e[k] for k in kept} | {"body": "word" * e["tokensApprox"]} for e in registry])


def steady(bot: Bot) -> Bot:
    """The same bot, set to change its prefix seldom."""
    turns = Conversation(greeting_turns=200, ordinary_turns=200, follow_up_turns=200)
    return Bot(list(bot.components.values()), conversation=turns)


@click.command(help=__doc__)
@click.option("--registry", type=click.File("rb"))
@click.option("--requests", type=click.File("rb"))
def main(registry: Any, requests: Any) -> None:
    if bool(registry) != bool(requests):
        raise click.UsageError("--registry and --requests go together.")
    texts = [json.loads(line)["text"] for line in MESSAGES.read_bytes().splitlines()]
    report_savings("built-in bot", load_bot(None), texts)
    report_caching("built-in bot", load_bot(None), texts)
    report_caching("built-in bot, steady", steady(load_bot(None)), texts)
    if registry:
        entries, cases = json.load(registry), json.load(requests)
        report_registry(entries, cases)
        bot, texts = as_bot(entries), [case["text"] for case in cases]
        report_caching("registry", bot, texts)
        report_caching("registry, steady", steady(bot), texts)


if __name__ == "__main__":
    main()
