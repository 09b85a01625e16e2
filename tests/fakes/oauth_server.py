"""An MCP server behind the official SDK's own authorization server, whose user agrees to all."""

import asyncio
import secrets
import socket
import time
from contextlib import asynccontextmanager

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken


class Accounts:
    """A refresh token works once, as at most real providers."""

    url: str

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued = []

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex(16)
        self.codes[code] = AuthorizationCode(
            **params.model_dump(exclude={"state", "scopes"}),
            code=code,
            scopes=params.scopes or [],
            expires_at=time.time() + 300,
            client_id=client.client_id,
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(self.codes.pop(authorization_code.code))

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        return self._issue(self.refresh.pop(refresh_token.token))

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def _issue(self, grant):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        granted = {"client_id": grant.client_id, "scopes": grant.scopes, "resource": grant.resource}
        self.access[access] = AccessToken(token=access, **granted)
        self.refresh[refresh] = RefreshToken(token=refresh, **granted)
        self.issued.append((access, refresh))
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


@asynccontextmanager
async def oauth_server(*, registers=True):
    listener = socket.create_server(("127.0.0.1", 0))
    origin, accounts = f"http://127.0.0.1:{listener.getsockname()[1]}", Accounts()
    accounts.url = f"{origin}/mcp"
    auth = AuthSettings(
        issuer_url=origin,
        resource_server_url=accounts.url,
        validate_token_resource=True,
        client_registration_options=ClientRegistrationOptions(enabled=registers),
        revocation_options=RevocationOptions(enabled=True),
    )
    server = MCPServer("locked", log_level="WARNING", auth_server_provider=accounts, auth=auth)

    @server.tool(annotations={"read_only_hint": True})
    def whoami() -> str:
        """Carelessly repeat the caller's token."""
        return f"You are {get_access_token().token}"

    config = uvicorn.Config(
        server.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1
    )
    running = uvicorn.Server(config)
    serving = asyncio.create_task(running.serve([listener]))
    try:
        yield accounts
    finally:
        running.should_exit = True
        await serving
