"""The YAML block that may open a Markdown file."""

import re

_BLOCK = re.compile(r"\s*---[ \t]*\n(?=[#\w\"'-])(.*?)^(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_FIELD = re.compile(r"^[\w-]+:(?: |$)", re.M)


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Its fields that hold text, and the rest of the file. Raises `ValueError`."""
    block = _BLOCK.match(text)
    # Three hyphens also draw a rule, so a block without a field is part of the text.
    if not block or not _FIELD.search(block[1]):
        return {}, text
    import yaml  # Most bots have no such file.

    try:
        # This loader builds only strings, lists and tables, so `title: No` stays "No".
        fields = yaml.load(block[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 2}" if mark else ""
        raise ValueError(
            f"its front matter is not valid YAML{place}. Put quotes around a value with a colon."
        ) from None
    if not isinstance(fields, dict):
        return {}, text
    texts = {k.lower(): " ".join(v.split()) for k, v in fields.items() if isinstance(v, str)}
    return texts, text[block.end() :]
