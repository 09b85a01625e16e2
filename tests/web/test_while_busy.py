import asyncio
import json

from tests.waiting import eventually


async def test_each_request_gets_its_own_answer_where_messages_are_collected(web, client, tmp_path):
    (path := tmp_path / "bot.json").write_text(
        json.dumps({"conversation": {"whileBusy": "collect"}})
    )
    await web.start("ingest", "sender", bot=path)
    requests = asyncio.gather(
        *(
            client.chat.completions.create(
                model="chatlane", user="ada", messages=[{"role": "user", "content": text}]
            )
            for text in ("one", "two")
        )
    )

    async def both_wait():
        return await web.database.redis.xlen(web.database.key("inbox", "web:api:ada")) == 2

    await eventually(both_wait)
    await web.start("worker")
    answers = [answer.choices[0].message.content for answer in await requests]
    assert answers == ["You said: one", "You said: two"]
