"""A transcription endpoint that, like OpenAI's, goes by the file's extension."""

from types import SimpleNamespace

from aiohttp import web
from aiohttp.test_utils import TestServer

ACCEPTED = ("flac", "mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm")


class FakeTranscription:
    def __init__(self):
        self.words = " Buy milk. "
        self.usage = None
        self.failures = []
        """Statuses to answer with first."""
        self.requests = []
        app = web.Application(client_max_size=25 * 2**20)
        app.router.add_post("/v1/audio/transcriptions", self._transcribe)
        self._server = TestServer(app, host="127.0.0.1")

    async def __aenter__(self):
        await self._server.start_server()
        self.url = str(self._server.make_url("/v1"))
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    async def _transcribe(self, request):
        form = await request.post()
        name = form["file"].filename
        self.requests.append(
            SimpleNamespace(
                name=name,
                data=form["file"].file.read(),
                model=form["model"],
                headers=request.headers,
            )
        )
        if self.failures:
            headers = {"retry-after-ms": "1", "Location": str(request.url)}
            error = {"error": {"message": "Internal detail"}}
            return web.json_response(error, status=self.failures.pop(0), headers=headers)
        if name.rpartition(".")[2] not in ACCEPTED:
            return web.json_response({"error": {"message": "Invalid file format."}}, status=400)
        return web.json_response(
            {"text": self.words} | ({"usage": self.usage} if self.usage else {})
        )
