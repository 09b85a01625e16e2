"""Every text in a campaign names its chat and its question, so it can be traced wherever it goes.

The checker matches these tokens alone, and never the layout of a prompt or the words of a notice.
"""

import re

QUESTION, ATTACHED, REMARK = "Question", "Attached", "Remark"
"""What users write: a question, the text of its file, and group talk."""
NOTE, ERRAND, RECALLED = "Note", "Errand", "Recalled"
"""What the model writes: a tool's argument, a reminder, and a line of a summary."""
TOKEN = re.compile(
    rf"({QUESTION}|{ATTACHED}|{REMARK}|{NOTE}|{ERRAND}|{RECALLED}|Answer) (\d+)-(\d+)"
)
CHUNK = re.compile(r"Answer (\d+)-(\d+) attempt (\d+) part (\d+) of (\d+)\.")
BROKEN_OFF = "Halfway"
"""Starts an answer whose stream then fails."""


def token(word, chat, number):
    return f"{word} {chat}-{number}"


def tokens(text):
    """Each as (word, chat, number)."""
    return [(word, int(chat), int(number)) for word, chat, number in TOKEN.findall(text)]


def answer(chat, number, attempt, parts):
    """Four parts are too long for one message on any platform."""
    filler = " word" * 250 if parts > 1 else ""
    return "\n\n".join(
        f"Answer {chat}-{number} attempt {attempt} part {part} of {parts}.{filler}"
        for part in range(1, parts + 1)
    )
