"""Where a provider is reached, and with which key."""

import asyncio
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct

from chatlane.environment import Environment
from chatlane.errors import SetupError
from chatlane.secrets import Secret, conceal
from chatlane.worker.models.base import ModelOutageError

# The SDKs insist on a key, and given none they look for one in the process environment.
NO_KEY = "unused"


class Provider(Struct, frozen=True):
    key_setting: str
    url_setting: str
    official_url: str
    path: str
    has_keyless_servers: bool


OPENAI = Provider(
    "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", "/chat/completions", True
)
ANTHROPIC = Provider(
    "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com", "/v1/messages", False
)


class Endpoint:
    def __init__(self, provider: Provider, env: Environment) -> None:
        self.provider = provider
        address = _parse_address(provider, env.get(provider.url_setting) or provider.official_url)
        self.base_url = address.geturl()
        self.port = address.port
        self.is_official = address.hostname == urlsplit(provider.official_url).hostname
        self._secret = env.secret(provider.key_setting)
        self._refreshing: asyncio.Task[str] | None = None
        if self._secret:
            self._secret.read()
        elif self.is_official or not provider.has_keyless_servers:
            other = f", or set {provider.url_setting} to a server that needs none"
            raise SetupError(
                f"CHATLANE_MODEL needs {provider.key_setting}, which is not set. Set it to your key"
                f"{other if provider.has_keyless_servers else ''}."
            )

    @property
    def key_setting(self) -> str:
        return self._secret.setting if self._secret else self.provider.key_setting

    async def fresh_key(self) -> str:
        if self._secret is None:
            return NO_KEY
        try:
            if self._secret.setting.endswith("_COMMAND"):
                return await self._share_refresh(self._secret)
            return await self._secret.refresh()
        except SetupError as error:
            raise ModelOutageError(str(error)) from None

    def _share_refresh(self, secret: Secret) -> asyncio.Future[str]:
        """One run of the command serves all who ask meanwhile, and outlives any who is stopped."""
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(secret.refresh())
        return asyncio.shield(self._refreshing)


def _parse_address(provider: Provider, url: str) -> SplitResult:
    import httpx2  # It comes with either SDK, and echo needs neither.

    try:
        address = urlsplit(url)
        is_valid = (
            address.scheme in ("http", "https") and httpx2.URL(url).host and address.port != 0
        )
    except (ValueError, httpx2.InvalidURL):
        is_valid = False
    if not is_valid or " " in url or address.query or address.fragment:
        # The value is left out, since it may hold a password.
        raise SetupError(
            f"{provider.url_setting} is not a usable address. "
            f"Set it to one of the form {provider.official_url}, or unset it."
        )
    conceal(address.password or "")
    # People paste the whole address of the call, or the start of its path.
    path = address.path.rstrip("/")
    for pasted in (provider.path, provider.path.rpartition("/")[0]):
        path = path.removesuffix(pasted)
    return address._replace(path=path)
