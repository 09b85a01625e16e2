"""How many tokens of instructions the planner leaves out.

python benchmarks/planner.py [--registry FILE --requests FILE]

The options take a registry, and a JSON list of {"text", "expectedFamily"}, to price as well.
"""

import json
from pathlib import Path
from statistics import mean
from typing import Any

import click

from chatlane.botfile import load_bot
from chatlane.planner import Bot, plan

ROOT = Path(__file__).parents[1]
MESSAGES = ROOT / "tests/planner/data/router.jsonl"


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


@click.command(help=__doc__)
@click.option("--registry", type=click.File("rb"))
@click.option("--requests", type=click.File("rb"))
def main(registry: Any, requests: Any) -> None:
    if bool(registry) != bool(requests):
        raise click.UsageError("--registry and --requests go together.")
    texts = [json.loads(line)["text"] for line in MESSAGES.read_bytes().splitlines()]
    report_savings("built-in bot", load_bot(None), texts)
    if registry:
        entries, cases = json.load(registry), json.load(requests)
        report_registry(entries, cases)


if __name__ == "__main__":
    main()
