"""Bot files as people write, break and edit them."""

import json

import pytest
from structlog.testing import capture_logs

from chatlane import secrets
from chatlane.botfile import BotFile, load_bot
from chatlane.errors import SetupError
from tests.planner.builders import component

PERSONA = '[[components]]\nid = "persona"\ntype = "scaffold"\n'
INLINE = PERSONA + 'body = "Be kind."\n'
BESIDE = PERSONA + 'bodyFile = "persona.md"\n'


@pytest.fixture
def write(tmp_path):
    def write(text, name="bot.toml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def prompt(bot):
    return bot.plan_turn("hello").prompt


def refusal(path):
    with pytest.raises(SetupError) as raised:
        load_bot(path)
    message = str(raised.value)
    assert message.startswith(f"{path}: ")
    assert "\n" not in message
    return message


def test_every_way_to_write_a_bot_gives_the_same_prompt(write):
    persona = component("persona", "scaffold", body="Be kind.", title=None)
    write("Be kind.\r\n", "persona.md", "utf-8-sig")
    paths = [
        write(INLINE),
        write(BESIDE.replace("bodyFile", "body_file").replace("\n", "\r\n"), "b.toml", "utf-8-sig"),
        write(json.dumps([persona]), "list.json"),
        write(json.dumps({"name": "Kind", "components": [persona]}), "object.json"),
    ]

    assert {prompt(load_bot(path)) for path in paths} == {"## persona\n\nBe kind."}


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"type": None}, "type is missing. Set it to one of scaffold, skill"),
        ({"type": "skil"}, "type cannot be 'skil'. Did you mean 'skill'?"),
        ({"body": " \n", "riskLevel": "critical"}, "body must be text that is not empty"),
        ({"body": "half \ud83d"}, "title or body holds half a character"),
        ({"type": "\ud83d"}, "a value holds half a character"),
        ({"requiredWhen": "simple_greeting"}, "requiredWhen must be a list of families"),
        ({"requiredWhen": ["coding"]}, "Did you mean 'coding_build_debug'?"),
        ({"retainPolicy": "manditory"}, "Did you mean 'mandatory'?"),
        ({"requierdWhen": []}, "unknown field 'requierdWhen'. Did you mean 'requiredWhen'?"),
        ({"topics": ["billing"]}, "topics names 'billing', which is not declared"),
        ({"bodyFile": "a.md"}, "body and bodyFile are both given"),
        ({"body": None, "bodyFile": "lost.md"}, "lost.md (No such file or directory)"),
    ],
)
def test_a_mistake_names_the_component_and_the_field(write, fields, complaint):
    message = refusal(write(json.dumps([component("helper") | fields]), "bot.json"))

    assert "component 'helper'" in message
    assert complaint in message


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "the bot file is empty"),
        ("[[components]\n", "not valid TOML"),
        (INLINE + INLINE, "'persona': id is used twice"),
        (INLINE.replace("[[components]]", "[components]"), "start each with [[components]]"),
        (INLINE.replace("components", "component"), "Did you mean 'components'?"),
        (INLINE.replace('"persona"', '"My Persona"'), "id must be a lower-case letter"),
        (INLINE + 'topics = ["biling"]\n[topics.billing]\ncues = ["pay"]', "mean 'billing'?"),
        (INLINE + "[topics.billing]\n", "topic 'billing': give it cues or examples"),
        (INLINE + '[topics.billing]\ncues = ["?"]', "holds no word to match"),
        (INLINE + "[conversation]\nordinaryTurns = 0", "ordinaryTurns must be a number of turns"),
        ("[mcp.git]\n", "MCP server 'git': give exactly one of command and url"),
        ('[mcp.git]\ncommand = ["a"]\nurl = "http://x.example"', "exactly one of"),
        ('[mcp.git]\ncommand = "uvx git"', "command must be a list of program and arguments"),
        ('[mcp.git]\ncommand = ["a"]\nallow = "all"', "Use one of: trusted, everyone"),
        ('[mcp.git]\ncommand = ["a"]\nbearer_token_env = "T"', "bearer_token_env needs a url"),
        ('[mcp."my git"]\ncommand = ["a"]', "name it with letters"),
    ],
)
def test_a_broken_file_says_what_to_change(write, text, complaint):
    assert complaint in refusal(write(text))


def test_a_repeated_json_key_does_not_silently_win(write):
    text = '[{"id": "a", "type": "skill", "body": "x", "body": "y"}]'

    assert "'body' is given twice" in refusal(write(text, "bot.json"))


def test_another_encoding_is_named_as_the_cause(write):
    assert "Save it as UTF-8" in refusal(write(INLINE, encoding="utf-16"))


def test_a_token_put_where_its_name_belongs_is_not_echoed(write):
    path = write('[mcp.web]\nurl = "https://x.example"\nbearer_token_env = "sk-123"')

    assert "sk-123" not in refusal(path)


def test_a_file_that_only_adds_servers_keeps_the_built_in_assistant(write):
    bot = load_bot(write('[mcp.git]\ncommand = ["git-mcp"]\nenv = {A = "1"}\npass_env = ["HOME"]'))

    assert prompt(bot) == prompt(load_bot(None))
    git = bot.mcp["git"]
    assert (git.command, git.env, git.pass_env) == (("git-mcp",), {"A": "1"}, ("HOME",))
    assert git.allow == "trusted"


def test_an_author_sets_how_much_history_is_sent(write):
    bot = load_bot(write("[conversation]\ngreetingTurns = 30"))

    assert bot.plan_turn("hello").history_turns == 30


def test_what_no_message_can_select_is_pointed_out_at_load(write):
    path = write(
        INLINE.replace("scaffold", "skill")
        + 'requiredWhen = ["heartbeat_proactive"]\n[topics.spare]\ncues = ["x"]'
    )

    with capture_logs() as logs:
        BotFile(path)

    assert [log["event"].split(".")[0] for log in logs] == [
        "No message can select component 'persona'",
        "Topic 'spare' selects nothing",
    ]


def test_a_running_bot_picks_up_edits_to_its_file_and_its_bodies(write):
    file = BotFile(write(INLINE), check_seconds=0)
    assert file.current() is file.current()

    write("Be brief.", "persona.md")
    write(BESIDE)
    assert prompt(file.current()).endswith("Be brief.")

    write("Be very brief.", "persona.md")
    assert prompt(file.current()).endswith("Be very brief.")


@pytest.mark.parametrize("broken", ["", "[[comp", BESIDE])
def test_a_broken_edit_keeps_the_old_bot_and_is_logged_once(write, broken):
    with capture_logs() as logs:
        file = BotFile(write(INLINE), check_seconds=0)
        before = file.current()
        write(broken)

        assert file.current() is file.current() is before
    assert [log["log_level"] for log in logs] == ["error"]


def test_a_missing_body_is_picked_up_when_it_arrives(write):
    file = BotFile(write(INLINE), check_seconds=0)
    write(BESIDE)
    assert prompt(file.current()).endswith("Be kind.")

    write("Be late.", "persona.md")

    assert prompt(file.current()).endswith("Be late.")


@pytest.mark.parametrize("id", ["builtin.summary", "builtin.remember", "mcp.desk.add"])
def test_an_id_that_a_worker_would_add_itself_is_refused(write, id):
    bot = {"components": [component(id)], "mcp": {"desk": {"command": ["desk"]}}}
    assert "Give it another id" in refusal(write(json.dumps(bot), "bot.json"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("bot.toml", '[[components]]\nid =\u00a0"a"', "no-break space"),
        ("bot.toml", "[[components]]\nid = “a”", "left double quotation mark"),
        ("bot.json", "{\n“components”: []}", "left double quotation mark"),
        ("bot.toml", "```toml\n[[components]]\n```", "Remove the lines"),
    ],
)
def test_what_pasting_left_in_a_bot_file_is_named(write, name, text, cause):
    assert cause in refusal(write(text, name))


def test_a_secret_in_a_bot_file_is_masked_even_if_it_is_learnt_later(write, monkeypatch):
    monkeypatch.setattr(secrets, "_masked", secrets._Masked())
    secrets.conceal("known-at-start")
    write("Use known-at-start or printed-later.", "persona.md")
    file = BotFile(write(BESIDE))
    bot = file.current()
    assert prompt(bot).endswith("Use [secret] or printed-later.")
    secrets.conceal("not-in-the-file")
    assert file.current() is bot
    secrets.conceal("printed-later")
    assert prompt(file.current()).endswith("Use [secret] or [secret].")
