"""Every key in Redis, and what ends its life. All start with CHATLANE_KEY_PREFIX.

A lane's `kind` is inbox, outbox or downloads. Its `queue` is `inbox`, or for the other kinds
`<kind>:<platform>`. arq also keeps `arq:job:`, `arq:in-progress:` and `arq:retry:` keys, which
have no prefix and expire.
"""

from typing import NamedTuple

FORMAT_VERSION = 1
"""Of everything stored. Raise it, with a migration, when a stored shape changes."""


class Key(NamedTuple):
    pattern: str
    type: str
    holds: str
    retention: str


WITH_WORK = "while the lane has work"
UNTIL_REVOKED = "until revoked"

KEYS = (
    Key("inbox:<channel>", "stream", "messages waiting for a turn", WITH_WORK),
    Key("outbox:<channel>", "stream", "replies waiting to be sent", WITH_WORK),
    Key("downloads:<channel>", "stream", "files waiting to be fetched", WITH_WORK),
    Key("lane:<kind>:<channel>", "hash", "lease, tries, journal, why put off", WITH_WORK),
    Key("ready:<queue>", "zset", "channels, by when they are due", WITH_WORK),
    Key("leased:<queue>", "zset", "channels, by when their lease ends", WITH_WORK),
    Key("wake:<queue>", "list", "one wake-up for a consumer", "until taken"),
    Key("live:<queue>", "zset", "consumers, by when they count as gone", "one lease"),
    Key("consumer:<id>", "string", "what a consumer says about itself", "one lease"),
    Key("lock:<name>", "string", "who receives for a platform", "one lease"),
    Key("stop:<channel>", "string", "the id of the entry to stop", "until it has stopped"),
    Key("activity:<channel>", "string", "the newest typing or preview frame", "5 seconds"),
    Key("dead", "stream", "entries that were given up on", "30 days"),
    Key("seen:<event>", "string", "marks a message as handled", "48 hours"),
    Key("told:<about>", "string", "keeps a notice from repeating", "at most a day"),
    Key("rate:<user>:<minute>", "string", "messages in that minute", "2 minutes"),
    Key("pace:<bucket>", "string", "a platform's rate limit", "seconds"),
    Key("outage:<model>", "hash", "when to try a failing model again", "until it answers"),
    Key("history:<channel>", "list", "the last 200 turns", "CHATLANE_HISTORY_DAYS"),
    Key("histories", "zset", "channels, by their oldest turn", "with the history"),
    Key(
        "chat:<channel>", "hash", "epoch, totals, summary, last plan", "CHATLANE_HISTORY_DAYS idle"
    ),
    Key("usage:<day>", "hash", "tokens by user", "35 days"),
    Key("spend:<day>:<user>", "hash", "calls and tokens by model; `all` is the bot", "35 days"),
    Key("summaries", "zset", "channels, by when their summary is due", "until summarised"),
    Key("approvals:<channel>", "hash", "tool calls that wait for an answer", "24 hours idle"),
    Key("memory:<owner>", "zset", "a user's or a group channel's facts", "until deleted"),
    Key("group_memories", "set", "group channels that have facts", "with the facts"),
    Key("listening", "set", "groups whose talk is kept", "until turned off"),
    Key("talk:<room>", "list", "a group's last 60 remarks", "24 hours idle"),
    Key("places:<user>", "set", "channels that hold a user's text", "a week after the history"),
    Key("rewrites", "set", "erasures that the append-only file still holds", "until rewritten"),
    Key("timelines", "zset", "the last 1,000 channels with an event", "48 hours idle"),
    Key("media:<file>", "hash", "a file, or why it is missing", "7 days, or CHATLANE_MEDIA_MB"),
    Key("media", "zset", "files, by age", "with the file"),
    Key("users", "hash", "paired users", UNTIL_REVOKED),
    Key("groups", "hash", "admitted groups", UNTIL_REVOKED),
    Key("blocked", "set", "blocked users", "until unblocked"),
    Key("uninvited", "set", "groups that somebody else added the bot to", "until admitted"),
    Key("invitations", "hash", "hashes of pairing codes", "until used, revoked or expired"),
    Key("links", "hash", "each platform's form of invitation link", "kept"),
    Key("guesses:<user>", "string", "wrong pairing codes", "1 hour"),
    Key("adapter:<platform>:<name>", "string", "an adapter's note", "as the adapter says"),
    Key("timeline:<channel>", "list", "the last 100 events, without text", "48 hours idle"),
    Key("stats:<minute>", "hash", "counters for one minute", "25 hours"),
    Key("stats", "hash", "counters for all time", "kept"),
    Key("meta", "hash", "format version, last entry id, bytes of media", "kept"),
    Key("reminder:<id>", "hash", "a reminder or scheduled prompt", "until done or cancelled"),
    Key("reminders", "zset", "reminder ids, by when they are due", "with the reminder"),
    Key("reminders:of:<user>", "set", "a user's reminder ids", "with the reminder"),
    Key("reminders:in:<channel>", "set", "a chat's reminder ids", "with the reminder"),
    Key("zones", "hash", "each user's time zone", "until /forget"),
    Key("jobs", "zset", "arq's queue", "until run"),
    Key("jobs:health-check", "string", "arq's sign of life", "1 hour"),
)
