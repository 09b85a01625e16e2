"""Tokens spent, by day, user and model."""

from chatlane.db.keys import NOT_PERSONAL, Key
from chatlane.extension import Feature
from chatlane.features.usage.commands import USAGE

FEATURE = Feature(
    "usage",
    keys=[
        Key("usage:<day>", "hash", "tokens by user", "35 days", erase=NOT_PERSONAL),
        Key(
            "spend:<day>:<user>", "hash", "calls and tokens by model", "35 days", erase=NOT_PERSONAL
        ),
    ],
    commands=[USAGE],
)
