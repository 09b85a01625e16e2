"""Which texts of a deployment are masked, and which are left alone."""

import json

import pytest

from chatlane import secrets
from chatlane.db.client import create_client
from chatlane.environment import Environment
from chatlane.secrets import redact, redact_bytes


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(secrets, "_masked", secrets._Masked())
    monkeypatch.setattr(secrets, "WATCH_INTERVAL_S", 0)

    def load(text):
        (tmp_path / ".env").write_text(text)
        Environment.load(tmp_path / ".env")

    return load


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("GROQ_API_KEY=gsk-unused.key", "gsk-unused.key"),
        ("export SLACK_BOT_TOKEN = 'xoxb-1-2-three' # mine", "xoxb-1-2-three"),
        ("#OPENAI_API_KEY=sk-last.years", "sk-last.years"),
        ("MY_SECRET=the first one\nMY_SECRET=the second one", "the first one"),
        ("STRIPE=sk_live_4eC39HqLyjWDarjtT1zdp7dc", "4eC39HqLyjWDarjtT1zdp7dc"),
        ("# the old one was AKIAIOSFODNN7EXAMPLE", "AKIAIOSFODNN7EXAMPLE"),
        ('DB_PASSWORD = "hunter2"', "hunter2"),
        ("PGPASSWORD=correcthorse", "correcthorse"),
        ("DATABASE_URL=postgres://app:pw@db/shop", ":pw@"),
        ("REDIS_URL=redis://:p%40ss.word@db", "p%40ss.word"),
        ("FEED=https://example.com/feed?page=1&api_key=abc.def.1", "abc.def.1"),
        ('SIGNING_KEY="-----BEGIN\nMII/first/line/of/it\n-----END"', "MII/first/line/of/it"),
        (r'SMTP_PASSWORD="a \"quoted\" pässword"', "quoted"),
        ("CHATLANE_PAIRING_CODE=let-me-in-2027", "let-me-in-2027"),
    ],
)
def test_a_secret_in_dotenv_is_masked_as_text_in_json_and_in_a_file(load, line, secret):
    load(line)
    assert secret not in redact(line)
    assert secret not in redact(json.dumps({"content": line}))
    assert secret.encode() not in redact_bytes(line.encode())


def test_ordinary_settings_and_words_are_left_alone(load):
    settings = """
        CHATLANE_MODEL=anthropic:claude-sonnet-4-5-20250929,openai:meta-llama/Llama-3.3-70B-Instruct
        CHATLANE_KEY_PREFIX=chatlane:
        CHATLANE_DAILY_TOKENS=10000000
        CHATLANE_ALLOW=discord:123456789012345678,signal:6f1c2a9e-52b7-4c1d-9a3e-0b8d7c6e5f41
        OPENAI_BASE_URL=http://localhost:11434/v1
        SSH_AUTH_SOCK=/run/user/1000/agent
    """
    load(f"{settings}\nOPENAI_API_KEY=lm-studio\nDATABASE_URL=postgres://postgres:postgres@db")
    assert redact(settings) == settings
    assert redact("Try lm-studio, or postgres.") == "Try lm-studio, or postgres."


def test_the_environment_and_the_value_that_it_overrides_are_both_masked(load, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "from.the.shell")
    load("GITHUB_TOKEN=from.the.file")
    assert redact("from.the.shell from.the.file") == "[secret] [secret]"


def test_an_unused_secrets_file_is_masked_before_and_after_it_changes(load, tmp_path):
    (key := tmp_path / "key").write_text("mondays.key.1\n")
    (notes := tmp_path / "notes").write_text("not a secret at all")
    load(f"MISTRAL_API_KEY_FILE={key}\nNOTES_FILE={notes}\nLOST_KEY_FILE=~nobody-here/key")
    (tmp_path / "new").write_text("tuesdays.key.2\n")
    (tmp_path / "new").replace(key)
    assert redact("mondays.key.1 tuesdays.key.2") == "[secret] [secret]"
    assert redact("not a secret at all") == "not a secret at all"


def test_a_key_that_is_added_to_dotenv_while_the_bot_runs_is_masked(load, tmp_path):
    load("CHATLANE_ACCESS=open\n")
    (tmp_path / ".env").write_text("CHATLANE_ACCESS=open\nXAI_API_KEY=added.later.1\n")
    assert redact("added.later.1") == "[secret]"


def test_a_secret_that_contains_another_is_masked_whole(load):
    load("A_TOKEN=the.short.one\nB_TOKEN=the.short.one.and.more")
    assert redact("the.short.one.and.more") == "[secret]"


def test_a_password_that_is_an_ordinary_word_is_masked_only_in_its_address(load):
    create_client("redis://:password@127.0.0.1:1")

    assert redact("I forgot my password") == "I forgot my password"
    assert "password" not in redact("redis://:password@127.0.0.1:1")
