"""The example adapter, installed as an outside author's package would be."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from examples.adapter.tests.tinychat_server import TinychatServer
from tests.waiting import eventually

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "adapter"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder that holds the installed package, so that no other test meets it."""
    folder = tmp_path_factory.mktemp("site")
    install = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--no-deps"]
    subprocess.run([*install, "--target", folder, EXAMPLE], check=True, timeout=120)
    return folder


def test_it_passes_the_conformance_suite(site, tmp_path):
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", EXAMPLE / "tests"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
        timeout=170,
    )
    assert result.returncode == 0, result.stdout
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) >= 50


async def test_it_answers_through_chatlane_run(site, deployment):
    async with TinychatServer() as server:
        server.say("Ada", "hello")
        await deployment.start("run", **server.env, TELEGRAM_BOT_TOKEN="", PYTHONPATH=str(site))
        assert await eventually(lambda: server.shown["Ada"], 90) == ["You said: hello"]
