"""The feature that docs/architecture.md shows works once it is in the registry."""

import re
from pathlib import Path

from chatlane.extension import Registry
from chatlane.pipeline.registry import REGISTRY

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


async def test_one_file_adds_a_command_a_tool_context_and_erasable_data(
    gateway, telegram, model, monkeypatch
):
    module = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], module)
    for name, value in vars(Registry([module["FEATURE"], *REGISTRY.features])).items():
        monkeypatch.setattr(REGISTRY, name, value)
    await gateway.start()
    ada = telegram.user("Ada")

    model.will_call("set_motto", {"text": "Festina lente"})
    model.will_say("Noted.")
    ada.says("Keep my motto, please")
    await ada.sees("Noted.")
    ada.says("/new")
    ada.says("What should I do today?")
    await ada.sees("You said")
    assert "Festina lente" in model.requests[-1].text
    ada.says("/motto")
    await ada.sees("Festina lente")

    ada.says("/forget confirm")
    ada.says("/motto")
    await ada.sees("You have no motto.")
