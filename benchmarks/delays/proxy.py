"""`proxy.py PORT MS` prints a loopback port that leads to PORT, with a round trip of MS."""

import asyncio
import selectors
import sys
from contextlib import suppress


async def serve(port: int, one_way_s: float) -> None:
    loop = asyncio.get_running_loop()

    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while data := await reader.read(2**20):
                loop.call_later(one_way_s, writer.write, data)
        loop.call_later(one_way_s, writer.close)

    async def connect(asks: asyncio.StreamReader, back: asyncio.StreamWriter) -> None:
        answers, onward = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(carry(asks, onward), carry(answers, back))

    server = await asyncio.start_server(connect, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    # epoll would round each delay up to a whole millisecond.
    precise_loop = asyncio.SelectorEventLoop(selectors.SelectSelector())
    precise_loop.run_until_complete(serve(int(sys.argv[1]), float(sys.argv[2]) / 2000))
