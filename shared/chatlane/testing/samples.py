"""Files and texts that the checks send."""

import base64

from chatlane.messages import File

_ONE_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
PICTURE = File("dot.png", "image/png", base64.b64decode(_ONE_PIXEL))
VOICE = File("voice.ogg", "audio/ogg", b"OggS" + bytes(200))
NOTES = File("notes.txt", "text/plain", b"Buy milk.\n" * 500)

AWKWARD_MARKDOWN = {
    "lone underscore": ("Rename my_var _ now", ["my_var _ now"]),
    "unclosed fence": ("Try:\n```python\nprint(1)", ["Try:", "print(1)"]),
    "unclosed emphasis": ("**Almost bold", ["**Almost bold"]),
    "generics": ("Use List<String> & <div>more</div>", ["List<String> & <div>more</div>"]),
    "arithmetic": ("2*3*4 is 24", ["2*3*4 is 24"]),
    "local link": ("[Open it](http://localhost:8000/a)", ["Open it"]),
    "relative link": ("[The notes](../notes.md)", ["The notes"]),
    "table": ("| Name | Age |\n|---|---|\n| Ada | 36 |", ["Name", "Age", "Ada", "36"]),
    "nesting": ("> - **one `two`**\n>   1. three", ["one", "two", "three"]),
}
"""What a model wrote, and what the reader must find."""

PINGS = "@everyone @here @ada_lovelace <!channel> <@U0123456> <@123456789012345678>"


def long_markdown(shape: str, chars: int) -> str:
    """At least `chars` characters, holding the numbered words w00000, w00001 and so on."""
    words = [f"w{number:05}" for number in range(chars // 6)]
    match shape:
        case "emoji":
            return " ".join(f"{word}😀語" for word in words)
        case "styles":
            return " ".join(f"**{word}** `&`" for word in words)
        case "escapes":
            return " ".join(f"{word} < > & _" for word in words)
        case "code":
            return "```python\n" + "\n".join(words) + "\n```"
        case "unbroken":
            return "".join(words)
    return " ".join(words)
