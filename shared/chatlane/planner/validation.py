"""Turns decoded JSON or TOML into structs, with errors that name the place and the cure."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

HALF_CHARACTER = "holds half a character (a lone \\ud800 to \\udfff escape). Remove it."


class PlanError(ValueError):
    """The planner's input is wrong. The message is one line."""


class Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """Written in camelCase in files, and in snake_case in Python."""


R = TypeVar("R", bound=Record)


def build(kind: type[R], data: object, where: str) -> R:
    """Make a `kind` from a table. Keys may be camelCase or snake_case; null means absent."""
    if isinstance(data, kind):
        return data
    values = known_fields(data, kind.__struct_encode_fields__, where)
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        raise PlanError(f"{where}: {_field_fault(kind, values) or error}") from None
    except UnicodeError:
        raise PlanError(f"{where}: a value {HALF_CHARACTER}") from None


def build_components(kind: type[R], entries: object) -> list[R]:
    if not isinstance(entries, list | tuple) or not entries:
        raise PlanError("the components must be a list with at least one entry.")
    return [build(kind, entry, name_component(entry, n)) for n, entry in enumerate(entries, 1)]


def name_component(entry: object, position: int) -> str:
    name = entry.get("id") if isinstance(entry, Mapping) else None
    return f"component {name!r}" if name and isinstance(name, str) else f"component {position}"


def known_fields(data: object, names: tuple[str, ...], where: str) -> dict[str, Any]:
    """The table's values under the spellings in `names`. Any other key is refused."""
    spellings = _spellings(names)
    values = {}
    for key, value in as_table(data, where).items():
        name = spellings.get(bare_key(key))
        if name is None:
            raise PlanError(f"{where}: unknown field {key!r}. {suggest(str(key), names)}")
        if name in values:
            raise PlanError(f"{where}: {name} is given twice. Keep one.")
        if value is not None:
            values[name] = value
    return values


def as_table(data: object, where: str) -> Mapping[str, Any]:
    if not isinstance(data, Mapping):
        raise PlanError(f"{where} must be a table of named fields (an object, in JSON).")
    return data


def bare_key(key: object) -> str:
    return str(key).replace("_", "").replace("-", "").lower()


def suggest(word: str, choices: Collection[str]) -> str:
    from difflib import get_close_matches  # Only a mistake pays for the import.

    lowered = {choice.lower(): choice for choice in choices}
    word = word.lower()
    near = [c for c in lowered if len(word) > 2 and word in c] or get_close_matches(word, lowered)
    return f"Did you mean {lowered[near[0]]!r}?" if near else f"Use one of: {', '.join(choices)}."


def refuse_duplicates(ids: Iterable[str]) -> None:
    seen = set()
    for name in ids:
        if name in seen:
            raise PlanError(f"component {name!r}: id is used twice. Give each its own.")
        seen.add(name)


@cache
def _spellings(names: tuple[str, ...]) -> dict[str, str]:
    return {bare_key(name): name for name in names}


def _field_fault(kind: type[Record], values: Mapping[str, Any]) -> str | None:
    """Describe the first field that is wrong by itself, if there is one."""
    for field in msgspec.structs.fields(kind):
        name = field.encode_name
        if name not in values:
            if field.required:
                return f"{name} is missing. Set it to {_wanted(field.type)}."
            continue
        try:
            msgspec.convert(values[name], field.type)
        except msgspec.ValidationError:
            choices = _choices(field.type)
            # Only a fixed choice is quoted back: other values may be secrets.
            for word in values[name] if isinstance(values[name], list) else [values[name]]:
                if choices and isinstance(word, str) and word not in choices:
                    return f"{name} cannot be {word!r}. {suggest(word, choices)}"
            return f"{name} must be {_wanted(field.type)}."
    return None


def _choices(annotation: object) -> tuple[str, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for inner in get_args(annotation) for choice in _choices(inner))


_KINDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": 'a list of strings, such as ["a", "b"]',
    "object": "a table of strings",
}


def _wanted(annotation: object) -> str:
    """A field's `Meta(description=...)`, or else its type in plain words."""
    schema = msgspec.json.schema(annotation)
    schema = next(s for s in schema.get("anyOf", [schema]) if s.get("type") != "null")
    if "enum" in schema:
        return f"one of {', '.join(_choices(annotation))}"
    return str(schema.get("description") or _KINDS[schema["type"]])
