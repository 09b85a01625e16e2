"""A Redis that chatlane cannot rely on is refused at the start, in one line."""

import datetime

import pytest
import redis
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from chatlane.db import database
from chatlane.db.database import Database
from chatlane.errors import SetupError
from tests.redis_server import RedisServer, free_port
from tests.waiting import talk

DOCUMENTED_RIGHTS = "~chatlane:* ~arq:* &chatlane:* +@all"


async def refusal(url):
    with pytest.raises(SetupError) as refused:
        async with Database.open(url, "chatlane:"):
            pass
    assert "\n" not in str(refused.value)
    return str(refused.value)


def as_user(server, rights):
    with redis.Redis.from_url(server.url) as client:
        client.execute_command("ACL", "SETUSER", "bot", "on", ">a-password-1", *rights.split())
    return server.url.replace("//", "//bot:a-password-1@")


@pytest.mark.parametrize(
    ("rights", "lacking"),
    [
        ("~* resetchannels +@all", "SUBSCRIBE chatlane:stop"),
        ("~* &* +@all -info", "'info'"),
        ("~* &* +@all -@scripting", "'eval'"),
        ("~chatlane:* &* +@all", "arq:"),
        ("~other:* &* +@all", "chatlane:meta"),
    ],
)
async def test_a_user_with_too_few_rights_is_told_which_to_give(own_redis, rights, lacking):
    cause, _, cure = (await refusal(as_user(own_redis, rights))).partition("Give the user")
    assert lacking in cause
    assert DOCUMENTED_RIGHTS in cure


async def test_the_documented_rights_are_enough(own_redis, deployment, telegram, model):
    await deployment.start("run", REDIS_URL=as_user(own_redis, DOCUMENTED_RIGHTS))
    ada = telegram.user()
    model.will_call("set_reminder", {"text": "stretch", "when": "in 1 second"})
    await talk(ada, "remind me")
    await ada.sees("Reminder: stretch")


async def test_doctor_says_it_in_one_line_too(own_redis, deployment):
    url = as_user(own_redis, "~* &* +@all -info")
    status, output = await deployment.run("doctor", "redis", REDIS_URL=url)
    assert (status, len(output.splitlines())) == (1, 1)
    assert DOCUMENTED_RIGHTS in output


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--cluster-enabled", "yes", "--cluster-port", free_port()), "Cluster is not supported"),
        (("--rename-command", "INFO", ""), "lacks a command"),
    ],
    ids=["cluster", "no INFO"],
)
async def test_a_server_of_the_wrong_kind_is_refused(tmp_path, options, cause):
    with RedisServer(tmp_path, *options) as server:
        assert cause in await refusal(server.url)


async def test_a_redis_that_is_too_old_is_refused(shared_redis, monkeypatch):
    async def info(self):
        return {"redis_version": "6.2.6"}

    monkeypatch.setattr(redis.asyncio.Redis, "info", info)
    assert "6.2.6 is too old" in await refusal(shared_redis.url)


async def test_an_unknown_option_in_the_address_is_named(shared_redis):
    assert "'tls'" in await refusal(f"{shared_redis.url}?tls=true")


def write_certificate(path, host):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string(f"CN={host}")
    day = datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, pkcs8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path


async def test_a_trusted_certificate_counts_only_for_its_own_host(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "START_PATIENCE_S", 0)
    pem, port = write_certificate(tmp_path / "redis.pem", "localhost"), free_port()
    tls = ("--tls-port", port, "--tls-cert-file", pem, "--tls-key-file", pem)
    with RedisServer(tmp_path, *tls, "--tls-auth-clients", "no"):
        assert "mismatch" in await refusal(f"rediss://127.0.0.1:{port}?ssl_ca_certs={pem}")
        for accepted in (
            f"localhost:{port}?ssl_ca_certs={pem}",
            f"127.0.0.1:{port}?ssl_cert_reqs=none",
        ):
            async with Database.open(f"rediss://{accepted}", "chatlane:") as opened:
                assert await opened.redis.ping()
