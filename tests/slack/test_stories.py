import re

from chatlane.testing import Post
from tests.discord import stories


class TestCatchingUp(stories.CatchingUp):
    pass


class TestPreviews(stories.Previews):
    pass


class TestEndToEnd(stories.EndToEnd):
    async def test_a_thread_is_read_and_the_answer_streams_into_it(self, chat, server, model):
        thread = server.thread(server.group(), "Where to?")
        await server.say(thread, Post("Porto", "Bob"))
        model.will_hang("Bob wants")
        await server.say(thread, Post("Summarise this thread", mention=True))
        assert (await server.sees(thread, "Bob wants")).buttons == ["Stop"]
        thread_so_far = r"\[In reply to #\w+ Eve]\n> Where to\?\n\n\[Then, from #\w+ Bob]\n> Porto"
        assert re.search(thread_so_far, model.requests[-1].text)
