"""Questions and Markdown answers. A number always gives the same pair, and no two are alike."""

import itertools
import json
import random
import re
from pathlib import Path

MESSAGES = Path(__file__).parents[1] / "tests/planner/data/router.jsonl"
QUESTIONS = [json.loads(line)["text"] for line in MESSAGES.read_bytes().splitlines()]
CHARS_PER_DELTA = 4

BLOCKS = [
    "The short answer is **yes**, though it depends on how often you expect this to happen. "
    "Most people start with the simplest option and change it only when it hurts.",
    "There are two things to weigh here: what it costs today, and what it would cost to undo. "
    "The second is *usually* the larger, and it's the one that gets forgotten.",
    "I can't see your set-up, so treat this as a first guess. If the problem comes back after a "
    "restart, send me the exact wording of the error and we'll narrow it down.",
    "## What to try first\n\n1. Write down what changed since it last worked.\n"
    "2. Undo **one** change at a time.\n3. Check again after each step.",
    "- **Cheap:** takes an afternoon, and is easy to reverse\n"
    "- **Thorough:** takes a week, but you do it once\n- **Wait:** fine if nobody is blocked",
    "```python\ndef newest(items, count=3):\n    ordered = sorted(items, key=lambda i: i.date)\n"
    "    return ordered[-count:] if ordered else []\n```",
    "Run `git status` before anything else, then compare `config.toml` with the example. "
    "The [manual](https://example.com/manual) explains each field.",
    "> A rule of thumb: if you can't explain it in two sentences, split it in two.",
    "| Option | Cost | Effort |\n|---|---|---|\n| Repair | 40 € | low |\n| Buy | 250 € | none |",
    "### Why it matters\n\nSmall delays add up. A step that takes 5% longer is hardly noticed, "
    "yet ten of them in a row make the whole job feel slow.",
    "Good luck with it 🙂 In Spanish you'd say “poco a poco”, and in Russian «шаг за шагом».",
    "Studies disagree on the size of the effect, mostly because they measure different things. "
    "The larger trials find a modest benefit (about a fifth) that fades within a year.",
]
NOT_SHOWN = re.compile(r"(?<=```)\w+|\]\([^)]*\)")
WORD = re.compile(r"[^\W\d_]+")
NUMBER = re.compile(r"\(ticket (\d+)\)")


def question(number: int) -> str:
    return f"{QUESTIONS[number % len(QUESTIONS)]} (ticket {number})"


def last_line(number: int) -> str:
    return f"That settles ticket {number}."


def answer(number: int, deltas: int) -> list[str]:
    """An answer in exactly this many pieces, each about as long as a token."""
    rng, text = random.Random(number), last_line(number)
    blocks = itertools.cycle(rng.sample(BLOCKS, len(BLOCKS)))
    while len(text) < deltas * CHARS_PER_DELTA:
        text = f"{next(blocks)}\n\n{text}"
    cuts = [len(text) * n // deltas for n in range(deltas + 1)]
    return [text[start:end] for start, end in itertools.pairwise(cuts)]


def words(text: str) -> list[str]:
    """What a reader must see of a text, however its Markdown is drawn."""
    return WORD.findall(NOT_SHOWN.sub(" ", text))
