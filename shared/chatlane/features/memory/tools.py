"""Lets the model save, search and delete facts."""

import re
from dataclasses import replace
from difflib import get_close_matches

from msgspec import DecodeError, Struct, json

from chatlane.extension import ToolError, ToolUse, TurnContext, typed_tool
from chatlane.features.memory.store import Memory, as_saved, list_facts, newest_facts

MOST_FOUND = 20
NO_MATCH = "No match."
WORD = re.compile(r"\w+")


class Remember(Struct):
    fact: str


class Search(Struct):
    words: str


class Forget(Struct):
    number: int


def _memory(use: ToolUse) -> Memory:
    turn = use.turn
    return Memory(turn.database, turn.first, turn.lease.role, turn.lease)


async def remember(use: ToolUse, given: Remember) -> str:
    if not given.fact.strip():
        raise ToolError("The fact is empty.")
    return await _memory(use).save(given.fact)


async def search(use: ToolUse, given: Search) -> str:
    return list_facts(best_matches(await _memory(use).facts(), given.words)) or NO_MATCH


async def forget(use: ToolUse, given: Forget) -> str:
    return await _memory(use).delete(given.number)


def _was_deleted(turn: TurnContext, arguments: str, result: str) -> bool:
    try:
        fact = as_saved(json.decode(arguments, type=Remember).fact)
    except DecodeError:
        return True
    return all(fact != saved.text for saved in newest_facts(turn).values())


def _lists_deleted(turn: TurnContext, arguments: str, result: str) -> bool:
    lines = {f"{number}. {fact}" for number, fact in newest_facts(turn).items()}
    return result != NO_MATCH and not lines.issuperset(result.splitlines())


REMEMBER = typed_tool(
    "remember", "Save a lasting fact that the user told you.", Remember, remember, reports=True
)
SEARCH = typed_tool("search_memory", "Find saved facts beyond those shown.", Search, search)
TOOLS = (
    replace(REMEMBER, is_stale=_was_deleted),
    replace(SEARCH, is_stale=_lists_deleted),
    typed_tool("forget_memory", "Delete a saved fact.", Forget, forget, reports=True),
)


def best_matches(facts: dict[int, str], query: str) -> dict[int, str]:
    """A word also matches inside another, for scripts without spaces, or with a typo."""
    folded = {number: text.casefold() for number, text in facts.items()}
    vocabulary = set(WORD.findall(" ".join(folded.values())))
    words = [
        variant
        for word in WORD.findall(query.casefold())[:10]
        for variant in {word, *get_close_matches(word, vocabulary, cutoff=0.75)}
    ]
    scores = {number: sum(word in text for word in words) for number, text in folded.items()}
    ranked = sorted((n for n in facts if scores[n] or not words), key=lambda n: (-scores[n], -n))
    return {number: facts[number] for number in ranked[:MOST_FOUND]}
