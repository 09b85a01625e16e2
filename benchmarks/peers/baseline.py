"""The bot that a competent Python user would write. It stores nothing, so a crash loses all.

It shows typing and drafts no sooner and no more often than chatlane, and runs on uvloop too.
"""

import asyncio
import os
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiogram import Bot, Dispatcher, F
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.exceptions import TelegramAPIError
from aiogram.filters import Command
from aiogram.types import Message, MessageEntity
from telegramify_markdown import convert, split_entities

SYSTEM = "You are a helpful assistant in a chat. Answer briefly, in Markdown."
REMEMBERED_MESSAGES = 20
QUIET_START_S = 0.4
DRAFT_EVERY_S = 1.0

Ask = Callable[[list[dict[str, str]], list[str]], Awaitable[None]]
"""Streams the answer to these messages into a buffer."""


def sdk_reader() -> Ask:
    from openai import AsyncOpenAI

    client = AsyncOpenAI(base_url=os.environ["OPENAI_BASE_URL"])
    model = os.environ["CHATLANE_MODEL"].removeprefix("openai:")

    async def ask(messages: list[dict[str, str]], written: bytearray) -> None:
        messages = [{"role": "system", "content": SYSTEM}, *messages]
        stream = await client.chat.completions.create(model=model, messages=messages, stream=True)
        async with stream:
            async for chunk in stream:
                if chunk.choices and (piece := chunk.choices[0].delta.content):
                    written += piece.encode()

    return ask


def formatted(markdown: str) -> list[tuple[str, list[MessageEntity]]]:
    return [
        (text, [MessageEntity(**entity.to_dict()) for entity in entities])
        for text, entities in split_entities(*convert(markdown), 4096)
    ]


async def show_progress(bot: Bot, message: Message, written: bytearray) -> None:
    await asyncio.sleep(QUIET_START_S)
    while True:
        with suppress(TelegramAPIError):
            if chunks := formatted(written.decode()):
                text, entities = chunks[-1]
                await bot.send_message_draft(
                    message.chat.id, message.message_id, text=text, entities=entities
                )
            else:
                await bot.send_chat_action(message.chat.id, "typing")
        await asyncio.sleep(DRAFT_EVERY_S)


def serve(ask: Ask, *, shows_progress: bool = True) -> None:
    dispatcher = Dispatcher()
    locks = defaultdict(asyncio.Lock)
    histories = defaultdict(lambda: deque(maxlen=REMEMBERED_MESSAGES))
    answering: dict[int, asyncio.Task] = {}

    @dispatcher.message(Command("stop"))
    async def stop(message: Message) -> None:
        if task := answering.get(message.chat.id):
            task.cancel()
        await message.answer("Stopped." if task else "There is nothing to stop.")

    @dispatcher.message(F.text)
    async def answer(message: Message, bot: Bot) -> None:
        chat, question = message.chat.id, {"role": "user", "content": message.text}
        written = bytearray()
        async with locks[chat]:
            answering[chat] = asyncio.current_task()
            progress = shows_progress and asyncio.create_task(show_progress(bot, message, written))
            try:
                await ask([*histories[chat], question], written)
            finally:
                if progress:
                    progress.cancel()
                del answering[chat]
            reply = written.decode()
            histories[chat] += [question, {"role": "assistant", "content": reply}]
            for text, entities in formatted(reply):
                await message.answer(text, entities=entities)

    session = AiohttpSession(api=TelegramAPIServer.from_base(os.environ["TELEGRAM_API_URL"]))
    dispatcher.run_polling(Bot(os.environ["TELEGRAM_BOT_TOKEN"], session))


if __name__ == "__main__":
    serve(sdk_reader())
