"""Reads and writes a file of test conversations."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from chatlane.botfile.reader import read_data
from chatlane.errors import SetupError
from chatlane.planner.validation import PlanError, Record, build, known_fields

Text = Annotated[str, Meta(pattern=r"\S", description="some text")]
Texts = Annotated[tuple[Text, ...], Meta(description='a list of texts, such as ["30 days"]')]


class Exchange(Record, frozen=True):
    user: Text
    bot: Text


class Case(Record, frozen=True, kw_only=True, omit_defaults=True):
    """One conversation. What is checked is its last message's prompt, and the answer to it."""

    name: str = ""
    role: Literal["guest", "member", "owner"] = "member"
    earlier: Annotated[
        tuple[Exchange, ...], Meta(description='a list such as [{ user = "Hi", bot = "Hello" }]')
    ] = ()
    say: Text
    sent: Texts = ()
    not_sent: Texts = ()
    answer_has: Texts = ()
    answer_lacks: Texts = ()

    @property
    def checks_answer(self) -> bool:
        return bool(self.answer_has or self.answer_lacks)


class Suite(msgspec.Struct, frozen=True):
    bot: Path | None
    cases: list[Case]


def read_suite(path: Path) -> Suite:
    """Raises `SetupError`."""
    try:
        fields = known_fields(read_data(path), ("bot", "cases"), "top level")
        entries, bot = fields.get("cases"), fields.get("bot", "")
        if not entries or not isinstance(entries, list):
            raise PlanError("it has no cases. Start each with [[cases]].")
        if not isinstance(bot, str):
            raise PlanError('bot must be the name of a bot file, as in bot = "bot.toml".')
        cases = [_case(entry, number) for number, entry in enumerate(entries, 1)]
    except PlanError as error:
        raise SetupError(f"{path}: {error}") from None
    return Suite(path.parent / bot if bot else None, cases)


def write_case(case: Case) -> str:
    """As TOML that can be added to the end of a file."""
    import tomli_w

    lines = ["[[cases]]\n"]
    for name, value in msgspec.to_builtins(case).items():
        if name != "earlier":
            lines.append(tomli_w.dumps({name: value}))
    for exchange in case.earlier:
        lines += ["\n[[cases.earlier]]\n", tomli_w.dumps(msgspec.to_builtins(exchange))]
    return "".join(lines)


def _case(entry: object, number: int) -> Case:
    case = build(Case, entry, f"case {number}")
    if not (case.sent or case.not_sent or case.checks_answer):
        raise PlanError(
            f"case {number} checks nothing. Give it sent, notSent, answerHas or answerLacks."
        )
    return case
