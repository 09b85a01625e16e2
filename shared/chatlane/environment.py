"""Reads settings and secrets from the process environment and `.env`."""

import os
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Self, TypeVar

import msgspec
from dotenv import dotenv_values

from chatlane.errors import SetupError
from chatlane.secrets import Secret

Group = TypeVar("Group", bound=msgspec.Struct)


class Environment:
    """An empty value counts as unset, because compose passes unset variables that way."""

    def __init__(self, values: Mapping[str, str | None]) -> None:
        self._values = {name: v.strip() for name, v in values.items() if v and v.strip()}
        self._asked: set[str] = set()

    @classmethod
    def load(cls, dotenv: Path = Path(".env")) -> Self:
        try:
            from_file = dotenv_values(dotenv, encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise SetupError(
                f"Cannot read {dotenv} ({error}). Save it as a readable UTF-8 file."
            ) from None
        return cls({**from_file, **{name: v for name, v in os.environ.items() if v}})

    def get(self, name: str) -> str | None:
        self._asked.add(name)
        return self._values.get(name)

    def misspelt(self) -> Iterator[str]:
        """A warning for each variable that is nearly one of those that have been read so far."""
        for name in sorted(self._values.keys() - self._asked):
            for near in get_close_matches(name.upper(), self._asked, n=1, cutoff=0.9):
                yield f"{name} is not a setting, and is ignored. Did you mean {near}?"

    def read(self, group: type[Group], prefix: str) -> Group:
        """Fill each field of `group` from the variable `<prefix><FIELD>`.

        A field's `Meta(description=...)` completes the sentence "Set it to ...".
        """
        values = {}
        for field in msgspec.structs.fields(group):
            name = prefix + field.name.upper()
            if (text := self.get(name)) is None:
                continue
            try:
                values[field.name] = msgspec.convert(text, field.type, strict=False)
            except msgspec.ValidationError as error:
                schema = msgspec.json.schema(field.type)
                schema = schema.get("anyOf", [schema])[0]  # An optional one's own type.
                wanted = schema.get("description", f"a valid value ({error})")
                raise SetupError(f"{name} cannot be {text!r}. Set it to {wanted}.") from None
        return group(**values)

    def secret(self, name: str) -> Secret | None:
        """The secret given as `name`, `name_FILE` or `name_COMMAND`, if any."""
        given = [form for form in (name, f"{name}_FILE", f"{name}_COMMAND") if self.get(form)]
        if len(given) > 1:
            raise SetupError(f"{' and '.join(given)} are set together. Keep only one.")
        return Secret(given[0], self._values[given[0]]) if given else None
