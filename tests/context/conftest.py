import pytest

from tests.assistant.conftest import bot_with_tools, notes, owner, twelve_turns  # noqa: F401


@pytest.fixture(autouse=True)
def answers_briefly(model):
    """An echo would copy each question into its answer, and so hide what was left out."""
    model.respond = lambda asked: "Fine."
