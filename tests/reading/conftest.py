import pytest

from chatlane.documents.slots import Sender
from chatlane.environment import Environment
from chatlane.messages import Attachment
from chatlane.settings import Settings
from chatlane.worker.reading import Reader


@pytest.fixture
async def read():
    """Reads one file under the given settings."""
    readers = []

    async def read_file(data, env=None, kind="document", **labels):
        environment = Environment(env or {})
        readers.append(Reader(environment, Settings.read(environment)))
        return (await readers[-1].read(Attachment(kind, "ref", **labels), data, Sender())).text

    yield read_file
    for reader in readers:
        await reader.close()
