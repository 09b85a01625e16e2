"""The trained model: one logistic regression for each family."""

from functools import cache
from math import tanh
from operator import itemgetter
from pathlib import Path

import msgspec

from chatlane.planner.router.features import Group
from chatlane.planner.router.lexicon import Lexicon

MODEL_FILE = Path(__file__).with_name("model.msgpack")


class Head(msgspec.Struct, frozen=True):
    """One family's regression. A weight is a signed byte, worth `step` a unit."""

    weights: bytes
    step: float
    bias: float


class Model(msgspec.Struct, frozen=True):
    """Everything that training produces."""

    lexicon: Lexicon
    heads: dict[str, Head]

    def probabilities(self, groups: list[Group]) -> dict[str, float]:
        """How likely each family is. They need not sum to 1: a message can have two."""
        # Bucket 0 twice keeps itemgetter's result a tuple; training leaves it weightless.
        pickers = [(itemgetter(0, 0, *buckets), value) for buckets, value in groups]
        result = {}
        for family, head in self.heads.items():
            weights = memoryview(head.weights).cast("b")
            total = sum([sum(pick(weights)) * value for pick, value in pickers])
            result[family] = (1 + tanh((total * head.step + head.bias) / 2)) / 2
        return result


@cache
def shipped_model() -> Model:
    """Read the packaged model on first use."""
    return msgspec.msgpack.decode(MODEL_FILE.read_bytes(), type=Model)
