"""Tokens spent, by day, user and model."""

from chatlane.db.keys import NOT_PERSONAL, Key
from chatlane.extension import Feature
from chatlane.features.usage.commands import USAGE

WITH_CALLS = "while calls run under a cap"

FEATURE = Feature(
    "usage",
    keys=[
        Key("usage:<day>", "hash", "tokens by user", "35 days", erase=NOT_PERSONAL),
        Key(
            "spend:<day>:<user>", "hash", "calls and tokens by model", "35 days", erase=NOT_PERSONAL
        ),
        Key("reservations", "hash", "tokens set aside, by call", WITH_CALLS, erase=NOT_PERSONAL),
        Key("reserved", "hash", "their sums, by user", WITH_CALLS, erase=NOT_PERSONAL),
    ],
    commands=[USAGE],
)
