import asyncio
import inspect


async def eventually(condition, timeout=30, interval=0.01):
    """The first true value of `condition()`, for state that announces no change."""
    async with asyncio.timeout(timeout):
        while True:
            result = condition()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await asyncio.sleep(interval)


async def talk(person, *texts):
    """Send each text after the reply to the one before. Gives the last reply."""
    for text in texts:
        count = len(person.chat.messages)
        person.says(text)
        await person.replies(count + 1, timeout=60)
    return person.chat.texts[-1]
