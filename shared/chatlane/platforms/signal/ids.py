"""People are known by their UUID, because Signal may hide a number or reveal it later."""

PLATFORM = "signal"
_GROUP = f"{PLATFORM}:group:"
# Group ids are base64, and a channel id also appears in URLs.
_TO_URL_SAFE = str.maketrans("+/", "-_")
_FROM_URL_SAFE = str.maketrans("-_", "+/")

Target = dict[str, str]
"""The parameter that names a chat in a call."""


def user_id(uuid: str) -> str:
    """Also the id of that user's private chat."""
    return f"{PLATFORM}:{uuid}"


def room_id(group: str) -> str:
    return _GROUP + group.translate(_TO_URL_SAFE)


def target_of(channel: str) -> Target:
    if channel.startswith(_GROUP):
        return {"groupId": channel.removeprefix(_GROUP).translate(_FROM_URL_SAFE)}
    return {"recipient": channel.partition(":")[2]}


def message_id(author: str, timestamp: int) -> str:
    return f"{author}:{timestamp}"


def quoting(message: str) -> dict[str, str | int]:
    """The parameters that make a send quote this `message_id`."""
    author, _, timestamp = message.partition(":")
    return {"quoteAuthor": author, "quoteTimestamp": int(timestamp)}


def attachment_ref(channel: str, attachment: str) -> str:
    return f"{channel} {attachment}"


def locating(ref: str) -> dict[str, str]:
    """The parameters that fetch this `attachment_ref`."""
    channel, _, attachment = ref.partition(" ")
    return {"id": attachment, **target_of(channel)}
