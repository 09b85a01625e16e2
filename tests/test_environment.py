import pytest

from chatlane.environment import Environment
from chatlane.errors import SetupError
from chatlane.secrets import redact
from chatlane.settings import Settings


def test_a_dotenv_saved_on_windows_is_read_and_the_environment_wins(tmp_path, monkeypatch):
    dotenv = tmp_path / ".env"
    dotenv.write_bytes(
        b'\xef\xbb\xbfCHATLANE_ACCESS = "open" # why\r\nexport CHATLANE_FILE_MB=5\r\n'
    )
    monkeypatch.delenv("CHATLANE_ACCESS", raising=False)
    monkeypatch.setenv("CHATLANE_FILE_MB", "7")
    settings = Settings.read(Environment.load(dotenv))
    assert (settings.access, settings.file_mb) == ("open", 7)


def test_a_dotenv_in_another_encoding_names_the_cure(tmp_path):
    (tmp_path / ".env").write_text("CHATLANE_ACCESS=open", encoding="utf-16")
    with pytest.raises(SetupError, match="UTF-8"):
        Environment.load(tmp_path / ".env")


def test_a_secret_from_a_command_is_redacted_from_then_on():
    secret = Environment({"KEY_COMMAND": "echo from-a-$((1+1))-command"}).secret("KEY")
    assert secret.read() == "from-a-2-command"
    assert redact("key from-a-2-command!") == "key [secret]!"


@pytest.mark.parametrize(
    ("values", "cure"),
    [
        ({"KEY": "a", "KEY_FILE": "b"}, "Keep only one"),
        ({"KEY_FILE": "/no/such/file"}, "Point it at a text file"),
        ({"KEY_COMMAND": "exit 1"}, "Run it in a shell"),
        ({"KEY_COMMAND": "true"}, "is empty"),
    ],
)
def test_a_secret_that_cannot_be_had_names_the_cure(values, cure):
    with pytest.raises(SetupError, match=cure):
        Environment(values).secret("KEY").read()


@pytest.mark.parametrize("value", ["lm-studio", "redis://localhost:6379"])
def test_what_an_answer_may_well_mention_is_not_redacted(value):
    assert redact(Environment({"KEY": value}).secret("KEY").read()) == value


def test_a_misspelt_setting_is_pointed_out():
    env = Environment({"CHATLANE_DAILY_TOKEN": "5", "CHATLANE_DASHBOARD_PORT": "1", "HOME": "/"})
    Settings.read(env)
    (warning,) = env.misspelt()
    assert warning.endswith("Did you mean CHATLANE_DAILY_TOKENS?")


def load(folder, text):
    (folder / ".env").write_text(text)
    return Environment.load(folder / ".env")


@pytest.mark.parametrize(
    "line",
    [
        "CHATLANE_ACCESS: open",
        "CHATLANE_ACCESS:open",
        "set CHATLANE_ACCESS=open",
        'CHATLANE_ACCESS="open',
        "\u200bCHATLANE_ACCESS=open",
        "sk-pasted-on-a-line-of-its-own",
    ],
)
def test_a_line_that_is_no_setting_is_named_but_not_quoted(tmp_path, line):
    with pytest.raises(SetupError, match="line 4 is not a setting") as refusal:
        load(tmp_path, f"# Mine\nFROM_THE_SHELL\n\n{line}\nCHATLANE_FILE_MB=5\n")
    assert line not in str(refusal.value)


def test_a_setting_pasted_above_the_examples_empty_one_is_not_lost_in_silence(tmp_path):
    with pytest.raises(SetupError, match="on line 1, and empties it on line 2"):
        load(tmp_path, "CHATLANE_MODEL=openai:gpt\nCHATLANE_MODEL=\n")


def test_a_wrong_value_names_its_line(tmp_path):
    with pytest.raises(SetupError, match="line 2: CHATLANE_ALLOW cannot be"):
        Settings.read(load(tmp_path, "\nCHATLANE_ALLOW=telegram:42|slack:U1\n"))


@pytest.mark.parametrize("between", [",", ";", " ", " ; ", ",\n"])
def test_allowed_users_may_be_listed_in_any_usual_way(between):
    settings = Settings.read(Environment({"CHATLANE_ALLOW": f"telegram:42{between}slack:U1"}))
    assert settings.allowed_users == {"telegram:42", "slack:U1"}


def test_capitals_and_grouped_digits_are_understood():
    typed = {"ACCESS": "OPEN", "LOG_LEVEL": "Debug", "DAILY_TOKENS": "2,000,000"}
    settings = Settings.read(Environment({f"CHATLANE_{name}": v for name, v in typed.items()}))
    assert (settings.access, settings.log_level, settings.bot_cap) == ("open", "debug", 2_000_000)
