import pytest

from chatlane.environment import Environment
from chatlane.settings import Settings
from chatlane.worker.models import create_models
from tests.fakes.models import FakeAnthropic, FakeOpenAI


@pytest.fixture(params=[FakeOpenAI, FakeAnthropic], ids=["openai", "anthropic"])
async def server(request):
    async with request.param() as fake:
        yield fake


@pytest.fixture
async def configure():
    """Creates models from settings, and closes them afterwards."""
    created = []

    def configure(values):
        env = Environment(values)
        models = create_models(env, Settings.read(env))
        created.extend(models)
        return models

    yield configure
    for model in created:
        await model.close()


@pytest.fixture
def model(server, configure):
    return configure(server.env)[0]
