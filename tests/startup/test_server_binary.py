import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from chatlane.embedded_redis import conda_forge, server_binary
from chatlane.errors import SetupError
from tests.startup.support import write_program

# How each program starts a snapshot.
REDIS_8 = b"REDIS0014\xfa\tredis-ver\x058.8.0"
VALKEY_8 = b"REDIS0011\xfa\nvalkey-ver\x058.1.1"
VALKEY_9 = b"VALKEY080\xfa\nvalkey-ver\x059.1.0"


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def put(name, version, make=None):
        banner = f"{make or name.split('-')[0].title()} server v={version} sha=00000000:0"
        return write_program(tmp_path / "bin" / name, f"echo {banner}")

    return put


@pytest.fixture
def broken_channel(tmp_path, monkeypatch):
    monkeypatch.setattr(conda_forge, "CHANNEL", (tmp_path / "no-channel").as_uri())


@pytest.mark.parametrize(
    ("name", "version"),
    [("redis-server", "7.0.0"), ("redis-server", "10.0.1"), ("valkey-server", "8.1.1")],
)
def test_a_server_on_path_is_used(tmp_path, on_path, capsys, name, version):
    program = on_path(name, version)
    assert server_binary(tmp_path / "data") == program
    assert capsys.readouterr() == ("", "")


def test_an_old_redis_gives_way_to_valkey(tmp_path, on_path):
    on_path("redis-server", "6.0.16")
    valkey = on_path("valkey-server", "8.1.1")
    assert server_binary(tmp_path / "data") == valkey


def test_an_old_redis_is_named_as_the_cause(tmp_path, on_path, broken_channel):
    on_path("redis-server", "6.2.6")
    with pytest.raises(SetupError, match=r"is version 6\.2\.6, but chatlane needs 7\.0"):
        server_binary(tmp_path / "data")


def data_made_by(folder, snapshot_start):
    snapshot = folder / "data/redis/appendonlydir/appendonly.aof.1.base.rdb"
    snapshot.parent.mkdir(parents=True)
    snapshot.write_bytes(snapshot_start + b"\xfa\nredis-bits\xc0@")
    return folder / "data"


@pytest.mark.parametrize("start", [VALKEY_8, VALKEY_9])
def test_valkeys_data_stays_with_valkey_when_redis_appears(tmp_path, on_path, start):
    valkey = on_path("valkey-server", "9.1.0")
    on_path("redis-server", "8.8.0")
    assert server_binary(data_made_by(tmp_path, start)) == valkey


def test_valkey_is_recognised_under_the_name_of_redis(tmp_path, on_path):
    valkey = on_path("redis-server", "9.1.0", make="Valkey")
    assert server_binary(data_made_by(tmp_path, VALKEY_9)) == valkey


def test_data_that_only_valkey_reads_asks_for_it(tmp_path, on_path):
    on_path("redis-server", "8.8.0")
    with pytest.raises(SetupError, match=r"Put valkey-server 9\.1 or newer on PATH"):
        server_binary(data_made_by(tmp_path, VALKEY_9))


def test_a_redis_older_than_the_data_is_not_used(tmp_path, on_path, broken_channel):
    on_path("redis-server", "7.0.15")
    with pytest.raises(SetupError, match=r"is Redis 7\.0\.15, but the data is from Redis 8\.8"):
        server_binary(data_made_by(tmp_path, REDIS_8))


def test_a_failed_install_names_both_cures_and_leaves_nothing(tmp_path, on_path, broken_channel):
    with pytest.raises(SetupError, match=r"^[^\n]*apt install redis-server[^\n]*REDIS_URL.*$"):
        server_binary(tmp_path / "data")
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["redis-server.lock"]


def test_without_redis_two_starts_at_once_install_one_copy(tmp_path, on_path, capsys):
    data = tmp_path / "my data"
    (data / "redis-server.partial/prefix/left-by-a-killed-install").mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        [binary] = set(pool.map(server_binary, [data, data]))
    assert "Installing conda-forge's Redis" in capsys.readouterr().err
    assert b"Redis server" in subprocess.check_output([binary, "--version"])
    assert not list(data.rglob("left-by-a-killed-install"))

    on_path("redis-server", "7.0.15")  # It could not read what the installed copy has written.
    assert server_binary(data) == binary
    assert capsys.readouterr() == ("", "")
