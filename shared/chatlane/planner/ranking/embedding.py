"""WordLlama's static embedding: a word's meaning is the sum of its tokens' vectors."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from threading import Condition

import numpy as np
from cachetools import cached
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer

DIMENSIONS = 256
_TOKENS = 32_000

Floats = NDArray[np.float32]


def token_vectors(word: str) -> Floats:
    """One row for each of the word's tokens. The longer a vector, the more its token says."""
    ids = _tokenizer().encode(word, add_special_tokens=False).ids
    return _weights().take(ids, axis=0).astype(np.float32)


def as_rows(vectors: bytes | bytearray) -> Floats:
    return np.frombuffer(vectors, np.float32).reshape(-1, DIMENSIONS)


def weighted_sum(vectors: Iterable[bytes], weights: list[float]) -> Floats:
    # Joining bytes takes a fraction of the time that stacking arrays does.
    rows = as_rows(b"".join(vectors))
    total: Floats = np.einsum("t,td->d", np.array(weights, np.float32), rows)
    return total


def _file(name: str) -> Path:
    # Importing wordllama would configure logging and load pydantic and requests.
    return Path(str(distribution("wordllama").locate_file(f"wordllama/{name}")))


# Threads that ask at once wait for one copy, since the process would keep the memory of each.
@cached({}, condition=Condition())
def _tokenizer() -> CompiledTokenizer:
    return Tokenizer.from_file(str(_file("tokenizers/l2_supercat_tokenizer_config.json"))).compile()


@cache
def _weights() -> NDArray[np.float16]:
    """Mapped rather than read, so that a machine's workers share one copy."""
    file = np.memmap(_file("weights/l2_supercat_256.safetensors"), mode="r")
    # A safetensors file is a header and then its tensors, and this one holds a single tensor.
    return np.asarray(file[-2 * _TOKENS * DIMENSIONS :]).view("<f2").reshape(_TOKENS, DIMENSIONS)
