import json
import subprocess
import sys

import pytest

NOISE = r"""
import logging, structlog
from chatlane.environment import Environment
from chatlane.logs import configure_logging
from chatlane.secrets import conceal

secret = 'pass"word\\12345'
conceal(secret)
configure_logging("info", Environment({"CHATLANE_LOG_FORMAT": FORMAT}))
log = structlog.get_logger()
log.debug("unseen")
log.info("first", reason=f"bad key {secret}", name="\x1b[2J\nforged line \udcff", count=3)
logging.getLogger("library").warning("second %s", secret)
try:
    raise ValueError(secret)
except ValueError:
    log.exception("third")
"""


def logged(log_format):
    code = f"FORMAT = {log_format!r}{NOISE}"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


async def test_one_id_follows_a_message_and_its_text_is_never_logged(deployment, telegram, model):
    deployment.env |= {"CHATLANE_LOG_FORMAT": "json", "CHATLANE_LOG_LEVEL": "debug"}
    services = [await deployment.start(name) for name in ("ingest", "worker", "sender")]
    model.will_say("the whispered answer")
    telegram.user().says("the whispered question")
    turns = set()
    for service, event in zip(services, ("Accepted", "Turn ended", "Sent"), strict=True):
        turns.add(json.loads((await service.prints(rf'\{{.*"{event}".*\n'))[0])["turn"])
    assert len(turns) == 1
    assert not any("whispered" in service.output for service in services)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_secrets_and_control_characters_never_get_through(log_format):
    output = logged(log_format)
    assert output.count("[secret]") == 3
    assert "12345" not in output
    assert output.replace("\n", "").isprintable()
    assert "\nforged" not in output


def test_json_is_one_object_a_line_for_libraries_and_tracebacks_too():
    lines = [json.loads(line) for line in logged("json").splitlines()]
    assert [(line["level"], line["event"]) for line in lines] == [
        ("info", "first"),
        ("warning", "second [secret]"),
        ("error", "third"),
    ]
    assert lines[2]["exception"].startswith("Traceback")


def test_an_unknown_format_is_explained():
    assert "CHATLANE_LOG_FORMAT cannot be 'xml'. Set it to text or json." in logged("xml")
