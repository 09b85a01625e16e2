"""The models that CHATLANE_MODEL can name."""

from functools import cache

from chatlane.environment import Environment
from chatlane.errors import SetupError
from chatlane.settings import Settings
from chatlane.worker.models.base import Model
from chatlane.worker.models.echo import EchoModel
from chatlane.worker.models.endpoint import ANTHROPIC, OPENAI, Endpoint, Provider

CURE = (
    "Set it to openai:NAME (Ollama and other compatible servers too), anthropic:NAME or echo, "
    "or to several of these with commas between them."
)


def create_models(env: Environment, settings: Settings) -> list[Model]:
    """The models in order of preference. Checks their settings without using the network."""

    @cache
    def endpoint(provider: Provider) -> Endpoint:
        return Endpoint(provider, env)

    def create(entry: str) -> Model:
        provider, _, name = (part.strip() for part in entry.partition(":"))
        # Each SDK takes a second or more to import, so only those in use are loaded.
        match provider.lower(), name.split():
            case "echo", []:
                return EchoModel()
            case "openai", [_, *_]:
                server = endpoint(OPENAI)
                from chatlane.worker.models.openai import OpenAIModel

                return OpenAIModel(entry, name, server)
            case "anthropic", [_, *_]:
                server = endpoint(ANTHROPIC)
                from chatlane.worker.models.anthropic import AnthropicModel

                return AnthropicModel(entry, name, server)
        raise SetupError(f"CHATLANE_MODEL cannot hold {entry!r}. {CURE}")

    entries = dict.fromkeys(filter(None, map(str.strip, settings.model.split(","))))
    if not entries:
        raise SetupError(f"CHATLANE_MODEL names no model. {CURE}")
    return [create(entry) for entry in entries]
