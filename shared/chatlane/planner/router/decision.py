"""Choose a route: rules for the sure cases, the model for the rest."""

import msgspec

from chatlane.planner.router.features import extract
from chatlane.planner.router.model import Model
from chatlane.planner.router.words import clip, split_words

GENERAL = "general_default"
GREETING = "simple_greeting"
CODING = "coding_build_debug"
RESEARCH = "research_investigation"
OPS = "ops_security_change_risk"
HISTORY = "history_sensitive"

# The probability that a family needs. A wrong greeting drops the most context.
_NEEDED = {GREETING: 0.55, CODING: 0.4, RESEARCH: 0.4, OPS: 0.45, HISTORY: 0.45}
# The probability at which a second family is added; a wrong one costs only tokens.
_ALSO_FOUND = 0.3
_LOWEST_CONFIDENCE = 0.7
_SURE = 0.95
_SMALL_TALK = {"hello", "answer", "okay", "filler"}


class Route(msgspec.Struct, frozen=True):
    """The best family, how sure that is, and every family found (the best included)."""

    family: str
    confidence: float  # 0 for the fallback, otherwise 0.7 to 1
    families: frozenset[str]


_FALLBACK = Route(GENERAL, 0.0, frozenset({GENERAL}))


def decide(text: str, model: Model) -> Route:
    """Route `text` with the given model."""
    text = clip(text)
    words = split_words(text)
    concepts = model.lexicon.concepts(words)
    if not concepts:
        return _FALLBACK
    if family := _small_talk_family(set(concepts)):
        return Route(family, _SURE, frozenset({family}))
    return _choose(model.probabilities(extract(text, words, concepts)))


def _small_talk_family(concepts: set[str]) -> str | None:
    """Tell a pleasantry ("ok thanks") from the answer to a question ("ok", "yes thanks")."""
    if not concepts <= _SMALL_TALK or concepts == {"filler"}:
        return None
    return GREETING if "hello" in concepts and "answer" not in concepts else HISTORY


def _choose(probability: dict[str, float]) -> Route:
    best = max(probability, key=probability.__getitem__)
    if best != GENERAL and probability[OPS] > 0.5:
        best = OPS  # of two intents, the riskier to miss
    if best == GENERAL or probability[best] < _NEEDED[best]:
        return _FALLBACK
    margin = (probability[best] - _NEEDED[best]) / (1 - _NEEDED[best])
    confidence = round(_LOWEST_CONFIDENCE + (1 - _LOWEST_CONFIDENCE) * margin, 2)
    others = (f for f in (CODING, RESEARCH, OPS, HISTORY) if probability[f] >= _ALSO_FOUND)
    return Route(best, confidence, frozenset({best, *others}))
