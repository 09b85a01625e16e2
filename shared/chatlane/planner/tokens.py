"""The one estimate of tokens. It needs no tokenizer, so it is the same for every model."""

CHARS_PER_TOKEN = 4


def tokens_in(size: int) -> int:
    """`size` is in characters, or in UTF-8 bytes where scripts other than Latin must fit too."""
    return -(-size // CHARS_PER_TOKEN)


def size_of(tokens: int) -> int:
    return tokens * CHARS_PER_TOKEN
