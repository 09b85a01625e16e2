"""Loopback servers that speak the model APIs and refuse what the real ones refuse.

    async with FakeOpenAI() as model:
        model.will_say("Hel", "lo")
        ...  # run chatlane with `model.env`
        assert model.requests[-1].question == "hi"

Unscripted requests get `respond(request)`, by default "You said: <question>".
`providers` has servers with the rules of particular providers.
"""

from tests.fakes.models.anthropic import FakeAnthropic
from tests.fakes.models.openai import FakeOpenAI
from tests.fakes.models.providers import FakeResponses
from tests.fakes.models.script import Asked, Reply
from tests.fakes.models.server import FakeModel

__all__ = ["Asked", "FakeAnthropic", "FakeModel", "FakeOpenAI", "FakeResponses", "Reply"]
