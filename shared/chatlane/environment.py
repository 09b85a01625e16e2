"""Reads settings and secrets from the process environment and `.env`."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
from dotenv import dotenv_values
from dotenv.parser import parse_stream

from chatlane.errors import SetupError
from chatlane.secret_search import names_a_secret_file, secrets_in_dotenv, secrets_in_variable
from chatlane.secrets import Secret, conceal_found, conceal_in_file, redact

Group = TypeVar("Group", bound=msgspec.Struct)

GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([,_]\d{3})+")


class Environment:
    """An empty value counts as unset, because compose passes unset variables that way."""

    def __init__(
        self, values: Mapping[str, str | None], origins: Mapping[str, str] | None = None
    ) -> None:
        """`origins` gives the file and line of those values that come from a file."""
        self._values = {name: v.strip() for name, v in values.items() if v and v.strip()}
        self._origins = origins or {}
        self._asked: set[str] = set()

    @classmethod
    def load(cls, dotenv: Path = Path(".env")) -> Self:
        """Also conceals every secret that is found, used by this process or not."""
        text = _read_dotenv(dotenv)
        lines = _lines_of_names(dotenv, text)
        from_file = dotenv_values(stream=io.StringIO(text))
        inherited = {name: value for name, value in os.environ.items() if value}
        conceal_in_file(dotenv, secrets_in_dotenv)
        for name, value in (*from_file.items(), *inherited.items()):
            if value and value.strip():
                _conceal_variable(name, value.strip())
        origins = {name: f"{dotenv}, line {lines[name]}: " for name in lines.keys() - inherited}
        return cls({**from_file, **inherited}, origins)

    def get(self, name: str) -> str | None:
        self._asked.add(name)
        return self._values.get(name)

    def starting_with(self, prefix: str) -> dict[str, str]:
        return {name: value for name, value in self._values.items() if name.startswith(prefix)}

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
            schema = msgspec.json.schema(field.type)
            schema = schema.get("anyOf", [schema])[0]  # An optional one's own type.
            try:
                meant = _as_meant(text, schema)
                values[field.name] = msgspec.convert(meant, field.type, strict=False)
            except msgspec.ValidationError as error:
                wanted = schema.get("description", f"a valid value ({error})")
                origin = self._origins.get(name, "")
                raise SetupError(
                    f"{origin}{name} cannot be {redact(text)!r}. Set it to {wanted}."
                ) from None
        return group(**values)

    def secret(self, name: str) -> Secret | None:
        """The secret given as `name`, `name_FILE` or `name_COMMAND`, if any."""
        given = [form for form in (name, f"{name}_FILE", f"{name}_COMMAND") if self.get(form)]
        if len(given) > 1:
            raise SetupError(f"{' and '.join(given)} are set together. Keep only one.")
        return Secret(given[0], self._values[given[0]]) if given else None


def _read_dotenv(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, IsADirectoryError):  # A virtual environment is often called .env.
        return ""
    except (OSError, UnicodeError) as error:
        raise SetupError(
            f"Cannot read {path} ({error}). Save it as a readable UTF-8 file."
        ) from None


def _lines_of_names(path: Path, text: str) -> dict[str, int]:
    """The line that sets each name. Refuses a line that would be lost in silence.

    No error quotes its line, which may hold a secret.
    """
    lines: dict[str, int] = {}
    for name, value, (written, start), is_broken in parse_stream(io.StringIO(text)):
        # The parser counts the blank lines before a statement as a part of it.
        line = start + written[: len(written) - len(written.lstrip())].count("\n")
        # Compose takes a bare NAME from the environment.
        allowed_name = r"[A-Z_][A-Z0-9_]*" if value is None else r"[\w.-]+"
        if is_broken or (name and not re.fullmatch(allowed_name, name, re.ASCII)):
            raise SetupError(
                f"{path}, line {line} is not a setting. Write it as NAME=value, with any "
                "quotes in pairs, or put # before it."
            )
        if name and value:
            lines[name] = line
        elif name in lines:
            raise SetupError(
                f"{path} sets {name} on line {lines[name]}, and empties it on line {line}. "
                "Keep one of the two."
            )
    return lines


def _conceal_variable(name: str, value: str) -> None:
    conceal_found(secrets_in_variable(name, value))
    if names_a_secret_file(name):
        stem = name.removesuffix("_FILE")
        with suppress(RuntimeError):  # The path starts with the home of an unknown user.
            path = Path(value).expanduser()
            conceal_in_file(path, lambda text: secrets_in_variable(stem, text.strip()))


def _as_meant(text: str, schema: dict[str, Any]) -> str:
    """People type OPEN for open, and 200,000 for 200000."""
    if text.lower() in schema.get("enum", ()):
        return text.lower()
    if schema.get("type") == "integer" and GROUPED_DIGITS.fullmatch(text):
        return re.sub("[,_]", "", text)
    return text
