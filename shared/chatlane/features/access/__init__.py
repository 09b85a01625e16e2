"""Who may talk to the bot: invitations, paired users, admitted groups and blocks."""

from functools import partial

from chatlane.db.keys import NOT_PERSONAL, Key
from chatlane.extension import Feature
from chatlane.features.access.commands import START
from chatlane.features.access.store import erase_name, expire_invitations

_plain = partial(Key, erase=NOT_PERSONAL)

FEATURE = Feature(
    "access",
    keys=[
        Key("users", "hash", "paired users", "until revoked", erase=erase_name),
        _plain("groups", "hash", "admitted groups", "until revoked"),
        _plain("blocked", "set", "blocked users", "until unblocked"),
        _plain("uninvited", "set", "groups that somebody else added the bot to", "until admitted"),
        _plain("links", "hash", "each platform's form of invitation link", "kept"),
        _plain("vouched:<user>", "string", "a role from an adapter", "CHATLANE_HISTORY_DAYS idle"),
        _plain("guesses:<user>", "string", "a count of wrong pairing codes", "1 hour"),
        Key(
            "invitations",
            "hash",
            "hashes of pairing codes",
            "until used, revoked or expired",
            erase="Its notes are the operator's.",
            expire=expire_invitations,
        ),
    ],
    commands=[START],
)
