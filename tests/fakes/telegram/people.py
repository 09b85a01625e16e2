"""What users do. Each action returns its update, which `FakeTelegram.redeliver` takes."""

import io
import itertools
import time

from PIL import Image

from tests.fakes.telegram.chats import Seen
from tests.fakes.telegram.formatting import covered, detected_entities
from tests.fakes.telegram.waiting import PATIENCE_S

Image.new("L", (8, 8)).save(_saved := io.BytesIO(), "JPEG")
JPEG = _saved.getvalue()
_serial = itertools.count(1)


class Person:
    """A user in one chat or topic. Extra keywords become fields of the message."""

    def __init__(self, telegram, profile, chat, topic=None):
        self.telegram, self.profile, self.chat, self.topic = telegram, profile, chat, topic
        self.id = profile["id"]

    def inside(self, chat, topic=None):
        if topic:
            chat.topics.add(topic)
        return Person(self.telegram, self.profile, chat, topic)

    async def replies(self, count, timeout=PATIENCE_S):
        return await self.chat.replies(count, timeout)

    async def sees(self, fragment, timeout=PATIENCE_S):
        return await self.chat.sees(fragment, timeout)

    def says(self, text, entities=(), **fields):
        return self.sends(text=text, entities=_with_detected(text, entities), **fields)

    def sends_photo(self, data=JPEG, caption="", **fields):
        sizes = [
            self.telegram.add_file(b"thumbnail") | {"width": 90, "height": 60},
            self.telegram.add_file(data) | {"width": 1280, "height": 853},
        ]
        return self.sends(caption=caption, photo=sizes, **fields)

    def sends_album(self, photos, caption="", caption_on=0):
        album = str(next(_serial))
        return [
            self.sends_photo(data, caption if n == caption_on else "", media_group_id=album)
            for n, data in enumerate(photos)
        ]

    def sends_voice(self, data=b"OggS", **fields):
        voice = self.telegram.add_file(data) | {"duration": 2, "mime_type": "audio/ogg"}
        return self.sends(voice=voice, **fields)

    def sends_document(self, name, data, mime="application/octet-stream", size=None, **fields):
        """`size` lets a few bytes stand for a large file."""
        document = self.telegram.add_file(data, size) | {"file_name": name, "mime_type": mime}
        return self.sends(document=document, **fields)

    def sends_sticker(self, **fields):
        shape = {"width": 512, "height": 512, "is_animated": False, "is_video": False}
        sticker = self.telegram.add_file(b"RIFF") | shape | {"type": "regular", "emoji": "👍"}
        return self.sends(sticker=sticker, **fields)

    def sends(self, reply_to=None, **fields):
        """Any message. `reply_to` is a `Seen` or an update. Privacy mode may hide it."""
        if reply_to:
            original = reply_to.message if isinstance(reply_to, Seen) else reply_to["message"]
            fields["reply_to_message"] = {
                name: value for name, value in original.items() if name != "reply_to_message"
            }
            if self.chat.type == "supergroup" and not self.topic:
                fields["message_thread_id"] = original["message_id"]
        elif self.topic and self.chat.type == "supergroup":
            fields["reply_to_message"] = {
                "message_id": self.topic,
                "date": 1,
                "chat": self.chat.describe(),
                "from": self.profile,
                "forum_topic_created": {"name": "Topic", "icon_color": 7322096},
            }
        if caption := fields.get("caption"):
            fields["caption_entities"] = _with_detected(caption, fields.get("caption_entities", ()))
        update = {"message": self.chat.post(self.profile, self.topic, **fields)}
        return self.telegram.push(update) if self._reaches_bot(update["message"]) else update

    def edits(self, update, text):
        changed = {
            "text": text,
            "entities": _with_detected(text, ()),
            "edit_date": int(time.time()),
        }
        return self.telegram.push({"edited_message": update["message"] | changed})

    def presses(self, seen, label):
        query = {
            "id": str(next(_serial)),
            "from": self.profile,
            "message": seen.message,
            "chat_instance": str(self.chat.id),
            "data": seen.buttons[label],
        }
        self.telegram.open_callbacks.add(query["id"])
        return self.telegram.push({"callback_query": query})

    def presses_stop(self):
        draft = self.chat.drafts[-1]
        assert draft.params.get("can_stop"), "the draft has no stop button"
        # The id is documented as an integer, but arrives as a string.
        stopped = {"chat": self.chat.describe(), "draft_id": str(draft.params["draft_id"])}
        if draft.topic:
            stopped["message_thread_id"] = draft.topic
        return self.telegram.push({"stopped_message_generation": stopped})

    def adds_bot(self):
        self.chat.forbidden = None
        update = self.changes_membership("left", "member")
        self.telegram.push(
            {"message": self.chat.post(self.profile, new_chat_members=[self.telegram.me])}
        )
        return update

    def removes_bot(self):
        """Block the bot in a private chat, or kick it from a group."""
        private = self.chat.type == "private"
        self.chat.forbidden = (
            "bot was blocked by the user" if private else "bot was kicked from the group chat"
        )
        return self.changes_membership("member", "kicked" if private else "left")

    def changes_membership(self, old, new):
        change = {
            "chat": self.chat.describe(),
            "from": self.profile,
            "date": 1_800_000_000 + next(_serial),
            "old_chat_member": {"user": self.telegram.me, "status": old},
            "new_chat_member": {"user": self.telegram.me, "status": new},
        }
        return self.telegram.push({"my_chat_member": change})

    def _reaches_bot(self, message):
        chat, bot = self.chat, self.telegram.me
        if chat.type == "private" or chat.bot_is_admin or not self.telegram.privacy_mode:
            return True
        if message.get("reply_to_message", {}).get("from") == bot:
            return True
        for entity in message.get("entities", ()):
            if entity["type"] == "bot_command" and entity["offset"] == 0:
                target = covered(message["text"], entity).partition("@")[2]
                return target.lower() == bot["username"] if target else bool(chat.messages)
        return False


def _with_detected(text, entities):
    return sorted([*entities, *detected_entities(text, entities)], key=lambda e: e["offset"])
