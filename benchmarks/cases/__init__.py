"""Every module here is a case, named after its file. To add one, add a file that has:

- a docstring, whose first line `--help` shows;
- `async def run(bench: Bench) -> None`;
- only if it belongs to the main table, `PLACE`, its position there;
- only if `wide` should run it, `IS_WIDE = True`.
"""

import importlib
import math
import pkgutil
from types import ModuleType


def all_cases() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    cases = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    return dict(sorted(cases.items(), key=lambda case: getattr(case[1], "PLACE", math.inf)))
