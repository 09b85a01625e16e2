import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import redis

from chatlane.embedded_redis import address, find, running, server
from chatlane.errors import SetupError
from tests.startup.support import eventually, servers_in

# Stands in for a command. Told to stop, it writes once more, as a service does when it drains.
USER = """
import pathlib, sys, redis
from chatlane.embedded_redis import running
with running(pathlib.Path(sys.argv[1])) as url:
    try:
        print(url, flush=True)
        sys.stdin.read()
    except KeyboardInterrupt:
        pass
    print(redis.from_url(url).info()["process_id"])
    redis.from_url(url).incr("drained")
"""


@pytest.fixture
def start_user(data):
    users = []

    def start():
        command = [sys.executable, "-c", USER, data]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        users.append(subprocess.Popen(command, start_new_session=True, **pipes))
        return users[-1]

    yield start
    for user in users:
        with user:
            user.kill()


def ask(url, *command):
    with redis.from_url(url, decode_responses=True) as client:
        return client.execute_command(*command)


def pid_at(url):
    try:
        return ask(url, "INFO")["process_id"]
    except redis.ConnectionError:
        return None


def test_data_outlives_the_server(data):
    assert find(data) is None
    assert not data.exists()
    with running(data) as url:
        assert find(data) == url
        ask(url, "SET", "greeting", "hello")
    assert find(data) is None
    eventually(lambda: not servers_in(data))
    with running(data) as url:
        assert ask(url, "GET", "greeting") == "hello"


def test_it_is_durable_private_and_bounded(data):
    with running(data) as url, redis.from_url(url) as client:
        config = client.config_get()
    assert (config["appendonly"], config["appendfsync"]) == ("yes", "always")
    assert (config["maxmemory-policy"], config["port"]) == ("noeviction", "0")
    assert 0 < int(config["maxmemory"]) < psutil.virtual_memory().total
    assert {stat.S_IMODE(path.stat().st_mode) for path in (data, data / "redis")} == {0o700}


@pytest.mark.parametrize("name", ["my bot's #1 ?50%25 données", "deep/" * 40])
def test_any_folder_name_works(data, name):
    with running(data / name) as url:
        assert ask(url, "PING")
        assert find(data / name) == url


def test_the_link_to_a_deep_socket_comes_back_when_tmp_is_cleaned(data):
    with running(data / ("x" * 120)) as url:
        link = Path(url.removeprefix("unix://"))
        link.unlink()
        eventually(lambda: pid_at(url))
    assert not link.is_symlink()


def test_a_link_is_never_put_where_others_can_swap_it(data, tmp_path, monkeypatch):
    monkeypatch.setattr(address, "SHORT_ROOT", tmp_path)
    links = tmp_path / f"chatlane-{os.getuid()}"
    links.mkdir()
    links.chmod(0o777)
    with pytest.raises(SetupError, match=r"not private.*shorter path"), running(data / ("x" * 120)):
        pass


def test_the_last_to_leave_stops_it_even_if_another_started_it(data, start_user):
    first = start_user()
    url = first.stdout.readline().strip()
    pid = pid_at(url)
    with running(data) as same_url:
        first.communicate()
        assert (same_url, pid_at(url)) == (url, pid)
    assert find(data) is None


def test_a_one_off_command_leaves_the_bots_redis_running(data):
    with running(data) as url:
        pid = pid_at(url)
        with running(data):
            pass
        assert pid_at(url) == pid


def test_users_who_start_together_share_one_server(data, start_user):
    users = [start_user() for _ in range(4)]
    [url] = {user.stdout.readline().strip() for user in users}
    assert len(servers_in(data)) == 1
    for user in users:
        user.stdin.close()
    assert [user.wait() for user in users] == [0] * 4
    assert find(data) is None
    with running(data):
        assert ask(url, "GET", "drained") == "4"


def test_ctrl_c_leaves_redis_up_until_the_services_have_drained(data, start_user):
    user = start_user()
    pid = pid_at(user.stdout.readline().strip())
    os.killpg(user.pid, signal.SIGINT)
    assert (user.wait(), int(user.stdout.read())) == (0, pid)
    assert find(data) is None


def test_the_server_of_a_killed_chatlane_is_reused(data, start_user):
    user = start_user()
    pid = pid_at(user.stdout.readline().strip())
    user.kill()
    user.wait()
    with running(data) as url:
        assert pid_at(url) == pid
    assert find(data) is None


def test_nothing_is_lost_when_both_are_killed(data, start_user):
    user = start_user()
    url = user.stdout.readline().strip()
    ask(url, "SET", "greeting", "hello")
    user.kill()
    user.wait()
    os.kill(pid_at(url), signal.SIGKILL)
    with running(data):
        assert ask(url, "GET", "greeting") == "hello"


def test_a_server_that_dies_is_started_again_once(data):
    with running(data) as url, running(data):
        ask(url, "SET", "greeting", "hello")
        pid = pid_at(url)
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: pid_at(url) not in (None, pid))
        eventually(lambda: not ask(url, "INFO")["loading"])
        assert ask(url, "GET", "greeting") == "hello"
        assert len(servers_in(data)) == 1


def test_a_server_that_cannot_be_reached_gets_no_rival(data, monkeypatch):
    with running(data):
        (data / "redis/redis.sock").rename(data / "aside")
        with monkeypatch.context() as patch:
            patch.setattr(server, "PATIENCE_S", 0.2)
            with pytest.raises(SetupError, match=r"did not answer.*End the process"), running(data):
                pass
        assert len(servers_in(data)) == 1
        (data / "aside").rename(data / "redis/redis.sock")


def test_damaged_data_is_reported_with_the_cure_and_left_alone(data):
    with running(data) as url:
        ask(url, "SET", "greeting", "hello")
    [journal] = [path for path in data.rglob("*.aof") if b"hello" in path.read_bytes()]
    damaged = journal.read_bytes().replace(b"*3", b"!!")
    journal.write_bytes(damaged)
    with pytest.raises(SetupError, match=r"^[^\n]*-check-aof[^\n]*redis\.log"), running(data):
        pass
    assert journal.read_bytes() == damaged


def test_a_folder_that_cannot_be_made_is_reported_with_the_cure(data):
    data.write_text("a file")
    with (
        pytest.raises(SetupError, match=r"Not a directory.*CHATLANE_DATA_DIR"),
        running(data / "x"),
    ):
        pass
