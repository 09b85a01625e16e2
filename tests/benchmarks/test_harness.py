"""The harness works and notices wrong work. Nothing here depends on how fast anything is."""

from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from benchmarks import chart, corpus, report
from benchmarks.__main__ import main
from benchmarks.bench import Bench
from benchmarks.contenders import Baseline, OneProcess, Services, Tuned
from benchmarks.efficiency import compare_cpu
from benchmarks.script import ContenderError
from benchmarks.stage import open_stage
from benchmarks.workloads import Load, play
from tests.fakes.models import Asked
from tests.fakes.telegram import Seen

SMALL = Load(chats=10, turns=3, deltas=200)


@pytest.fixture
async def bench(tmp_path):
    bench = Bench(tmp_path, repeats=2)
    yield bench
    await bench.close()


async def test_chatlane_and_the_baselines_are_measured_side_by_side(bench):
    kinds = Services, OneProcess, Baseline, Tuned
    figure = await compare_cpu(bench, "Small", SMALL, *kinds)
    assert bench.results.failures == []
    assert {name: len(taken) for name, taken in figure.samples.items()} == {
        kind.name: 2 for kind in kinds
    }
    services, one_process, baseline, _ = await bench.shared(*kinds)
    assert services.cpu_s().keys() == {"ingest", "worker", "sender", "Redis"}
    assert one_process.cpu_s().keys() == {"run", "Redis"}
    for contender in (services, baseline):
        assert await contender.stage.time_stop() > 0
        assert contender.stage.model.active == 0

    drawn = ElementTree.fromstring(chart.svg(bench.results.figures))
    assert {kind.name for kind in kinds} <= set(drawn.itertext())

    async def measure(contender):
        return {"Turns": (await play(contender, SMALL)).turns}

    await baseline.running["bot"].kill()
    figures = await bench.compare([services, baseline], measure)
    bench.against("After a crash", figures["Turns"], Baseline, "at least", must=2)
    assert figures["Turns"].samples == {Services.name: [30, 30]}
    assert "**baseline failed**" in report.markdown(bench.results)
    assert "at least 2: **not measured**" in report.markdown(bench.results)


async def answered(stage, *, shown=lambda texts: texts, asks=1, remembers=True):
    """A chat of two turns, as a bot with these habits would leave it."""
    [chat] = stage.chats(1, turns=2, deltas=200)
    history, texts = [], []
    for turn in chat.turns:
        for _ in range(asks):
            stage.script.respond(Asked({}, messages=[*history, ("user", turn.question)]))
        answer = "".join(turn.reply.deltas)
        history += [("assistant", answer)] * remembers
        texts.append(answer.replace("**", ""))
    chat.person.chat.messages += [Seen("message", {}, text) for text in shown(texts)]
    return chat


@pytest.mark.parametrize(
    ("habit", "complaint"),
    [
        ({"shown": lambda texts: texts[:1]}, "differs"),
        ({"shown": lambda texts: texts[::-1]}, "differs"),
        ({"shown": lambda texts: [text[40:] for text in texts]}, "differs"),
        ({"shown": lambda texts: [f"**{text}" for text in texts]}, "raw Markdown"),
        ({"shown": lambda texts: [*texts, texts[-1]]}, "too many"),
        ({"asks": 2}, "2 times"),
        ({"remembers": False}, "history"),
    ],
)
async def test_a_contender_that_cuts_corners_fails(habit, complaint):
    async with open_stage() as stage:
        (await answered(stage)).check()
        with pytest.raises(ContenderError, match=complaint):
            (await answered(stage, **habit)).check()


async def test_a_request_for_a_summary_is_answered_and_is_no_turn():
    async with open_stage() as stage:
        chat = await answered(stage)
        transcript = "\n".join(f"{turn.question} {turn.last_line}" for turn in chat.turns)
        assert stage.script.respond(Asked({}, messages=[("user", transcript)])).deltas
        chat.check()


def test_a_target_is_met_or_missed(tmp_path):
    bench = Bench(tmp_path, repeats=1)
    bench.target("Speed", "ours", 2.5, "×", "at least", must=2, aim=3)
    bench.target("Size", "ours", 120, " MB", "at most", must=100)
    assert report.markdown(bench.results).splitlines()[2:] == [
        "| Speed | ours | 2.5× | at least 2: met | at least 3: **missed** |",
        "| Size | ours | 120 MB | at most 100: **missed** |  |",
    ]


def test_answers_differ_and_have_the_deltas_asked_for():
    answers = [corpus.answer(number, 200) for number in range(100)]
    assert all(len(answer) == 200 and all(answer) for answer in answers)
    assert len({"".join(answer[:-10]) for answer in answers}) > 90


def test_an_unknown_case_is_refused_with_the_known_ones():
    result = CliRunner().invoke(main, ["brust"])
    assert result.exit_code == 2
    assert "burst" in result.output
