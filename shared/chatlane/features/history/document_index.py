"""The indexes of documents that were lately shown in part. Importing this loads NumPy.

Such a document is searched again for each of the next few messages.
"""

from hashlib import sha256

from cachetools import cached

from chatlane.features.history.caches import LOCK, new_cache
from chatlane.planner.ranking import Index, encode

CACHE_BYTES = 16 * 2**20


# The key is the text's digest, so a document that has been erased cannot be asked for.
@cached(
    new_cache(CACHE_BYTES, lambda index: index.nbytes),
    key=lambda text, parts: sha256(text.encode()).digest(),
    lock=LOCK,
)
def indexed(text: str, parts: list[tuple[int, int]]) -> Index:
    return Index(encode(text[start:end]) for start, end in parts)
