import json

import msgspec
import pytest
from click.testing import CliRunner

from chatlane.cli.main import main
from chatlane.planner import derive_signals, govern_update
from tests.planner.builders import DATA, golden, ids


@pytest.mark.parametrize("name", ["plan.jsonl", "govern.jsonl"])
def test_a_batch_of_golden_cases_gives_what_each_expects(name):
    result = CliRunner().invoke(main, ["plan", "--batch", str(DATA / name)])

    assert result.exit_code == 0
    answers = map(json.loads, result.stdout_bytes.splitlines())
    for case, answer in zip(golden(name), answers, strict=True):
        assert answer == case["expect"], case["name"]


def test_the_library_governs_each_golden_update():
    for case in golden("govern.jsonl"):
        governed = govern_update(case["components"], case["update"])

        assert {
            "promptFamily": governed.prompt_family,
            "signals": msgspec.to_builtins(governed.signals),
            "selected": ids(governed.plan.selected),
            "prompt": governed.prompt,
            "stats": msgspec.to_builtins(governed.stats),
        } == case["expect"], case["name"]
        assert derive_signals(case["update"]) == governed.signals
