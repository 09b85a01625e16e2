"""chatlane works when it is installed away from its source."""

import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.startup.support import CHECKOUT, environment

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def source(tmp_path):
    """Just what .dockerignore lets into the image's build."""
    copy = tmp_path / "source"
    copy.mkdir()
    rules = (CHECKOUT / ".dockerignore").read_text().splitlines()
    for path in (CHECKOUT / rule[1:] for rule in rules if rule.startswith("!")):
        if path.is_dir():
            shutil.copytree(path, copy / path.name, ignore=shutil.ignore_patterns("__pycache__"))
        elif path.exists():
            shutil.copy(path, copy)
    return copy


def run(*command, cwd, input="", **settings):
    result = subprocess.run(
        command, cwd=cwd, env=environment(**settings), input=input, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def as_wheel(source):
    run(find_uv_bin(), "build", "--python", sys.executable, cwd=source)
    [wheel] = source.glob("dist/*.whl")
    return wheel


def as_git_url(source):
    shutil.copy(CHECKOUT / ".gitignore", source)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"]):
        run(*git, *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_chatlane_chats(source, tmp_path, package):
    uv, venv = find_uv_bin(), tmp_path / "venv"
    run(uv, "venv", "--python", sys.executable, venv, cwd=tmp_path)
    pins = ("--constraints", "constraints.txt")
    run(uv, "pip", "install", "--python", venv, *pins, package(source), cwd=source)
    shutil.rmtree(source)

    chat = (venv / "bin/chatlane", "chat")
    answer = run(*chat, cwd=tmp_path, input="hi there\n", CHATLANE_DATA_DIR=tmp_path / "data")
    assert "hi there" in answer
