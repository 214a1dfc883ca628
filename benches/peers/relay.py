"""The least that relays a text to Telegram with python-telegram-bot: an HTTP route and a queue in memory.

Usage: relay.py PORT API_URL TOKEN CHAT_ID...
"""

import asyncio
import sys

from aiohttp import web
from telegram import Bot
from telegram.request import HTTPXRequest

SENDERS = 4

Queue = asyncio.Queue[tuple[int, str]]


async def send_queued(bot: Bot, queue: Queue) -> None:
    while True:
        chat, text = await queue.get()
        await bot.send_message(chat, text)


async def serve(port: int, api_url: str, token: str, chats: list[int]) -> None:
    queue: Queue = asyncio.Queue()

    async def accept(request: web.Request) -> web.Response:
        body = await request.json()
        queue.put_nowait((chats[body["chat"]], body["text"]))
        return web.Response(status=202)

    async def ready(_: web.Request) -> web.Response:
        return web.Response()

    app = web.Application()
    app.add_routes([web.post("/send", accept), web.get("/readyz", ready)])
    runner = web.AppRunner(app, access_log=None)
    async with Bot(token, base_url=f"{api_url}/bot", request=HTTPXRequest(connection_pool_size=SENDERS)) as bot:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        await asyncio.gather(*(send_queued(bot, queue) for _ in range(SENDERS)))


if __name__ == "__main__":
    port, api_url, token, *chats = sys.argv[1:]
    asyncio.run(serve(int(port), api_url, token, [int(chat) for chat in chats]))
