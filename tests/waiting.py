import asyncio
import inspect


async def eventually(condition, timeout=30):
    """The first true value of `condition()`, for state that announces no change."""
    async with asyncio.timeout(timeout):
        while True:
            result = condition()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await asyncio.sleep(0.01)
