"""Decides by a file's content how it is read."""

import asyncio

from msgspec import Struct

from chatlane.documents.converter import Converter
from chatlane.documents.document import UnreadableError, cut
from chatlane.documents.sniffing import type_of
from chatlane.environment import Environment
from chatlane.messages import Attachment
from chatlane.settings import Positive, Seconds, Settings
from chatlane.worker.models.base import Image
from chatlane.worker.reading import aac
from chatlane.worker.reading.voice import Voice

IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
DEFAULT_CHARS = 60_000
CHARS_PER_WINDOW_TOKEN = 2
"""About half of the window, which leaves room for the instructions and the reply."""


class DocumentSettings(Struct, frozen=True):
    chars: Positive = 0
    seconds: Seconds = 30


class Reader:
    def __init__(self, env: Environment, settings: Settings) -> None:
        """Raises `SetupError` for a bad setting, without using the network."""
        limits = env.read(DocumentSettings, "CHATLANE_DOCUMENT_")
        fitting = settings.context_tokens * CHARS_PER_WINDOW_TOKEN or DEFAULT_CHARS
        self._max_chars = limits.chars or min(fitting, DEFAULT_CHARS)
        self._converter = Converter(limits.seconds, max_pictures=0)
        self._voice = Voice(env, settings)

    async def read(self, attachment: Attachment, data: bytes) -> str | Image:
        """An image, a recording's words or a document's text. Raises `UnreadableError`."""
        if not data:
            raise UnreadableError("it is empty. Check the file and send it again.")
        if aac.is_adts(data):
            return await self._voice.transcribe(
                await asyncio.to_thread(aac.to_m4a, data), "audio/mp4"
            )
        mime = await asyncio.to_thread(type_of, data)
        if mime in IMAGES:
            return Image(mime, data)
        if mime.startswith("image/"):
            raise UnreadableError(
                f"the model cannot see images of this type ({mime}). Send it as a JPEG or PNG."
            )
        claims_sound = attachment.kind == "audio" or attachment.mime.startswith("audio/")
        if mime.startswith("audio/") or (claims_sound and mime.startswith("video/")):
            return await self._voice.transcribe(data, mime)
        if claims_sound and mime == "application/octet-stream":  # An MP3 need have no signature.
            return await self._voice.transcribe(data, attachment.mime)
        document = await self._converter.convert(data, attachment.name)
        return cut(document.text, self._max_chars)

    async def close(self) -> None:
        await self._voice.close()
