"""Recall: a long chat is played, and then its questions are asked in it."""

from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.bill.playing import playing
from benchmarks.bill.prices import CHARS, Prompt
from benchmarks.contenders.chatlane import OneProcess


async def report(data: dict[str, Any], folder: Path, *, is_cached: bool) -> str:
    """With a cache, the questions form sittings, and what was recalled stays for a while."""
    shares, tokens, lines = [], [], []
    env = {} if is_cached else {"CHATLANE_CACHE_SECONDS": "0"}
    async with playing(OneProcess, folder, **env) as player:
        for chat in data["chats"]:
            person = player.contender.stage.telegram.user()
            for question, answer in chat["turns"]:
                await player.say(person, question, answer)
            shares.append([])
            for question in chat["questions"]:
                text = Prompt.of((await player.say(person, question["text"], "Noted.")).body).text
                found = [line.strip() in text for line in question["evidence"]]
                lines += found
                shares[-1].append(mean(found))
                tokens.append(len(text) / CHARS)
    by_chat = ", ".join(f"{mean(each):.0%}" for each in shares)
    return (
        f"{mean(share for each in shares for share in each):.1%} of a question's evidence is sent "
        f"(by chat {by_chat}; {mean(lines):.1%} of all lines), for {len(tokens)} questions, in "
        f"{mean(tokens):,.0f} tokens on average and {max(tokens):,.0f} at most"
    )
