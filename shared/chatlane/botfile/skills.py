"""A folder of `*/SKILL.md` skills. Only that file is read, and nothing in the folder is run."""

import re
from collections.abc import Callable
from pathlib import Path
from zlib import crc32

from chatlane.botfile.front_matter import split_front_matter
from chatlane.planner import BotComponent, PlanError

MOST_SKILLS = 5000


def read_skills(
    folder: Path, read: Callable[[Path], str], watch: Callable[[Path], object]
) -> list[BotComponent]:
    """`watch` is told of each folder whose list of files matters. Raises `PlanError`."""
    watch(folder)
    try:
        folders = sorted(p for p in folder.iterdir() if p.is_dir() and not p.name.startswith("."))
        for each in folders:
            watch(each)
        files = [p for each in folders for p in each.iterdir() if p.name.lower() == "skill.md"]
    except OSError as error:
        raise PlanError(
            f"skills: cannot read {error.filename} ({error.strerror}). Check the path."
        ) from None
    if not files and any(path.suffix.lower() == ".md" for path in folder.iterdir()):
        raise PlanError(
            f"skills: put each skill in a folder of its own, as {folder}/NAME/SKILL.md."
        )
    if len(files) > MOST_SKILLS:
        raise PlanError(f"skills: {folder} holds over {MOST_SKILLS:,} skills. Remove some.")
    return [_skill(file, read(file)) for file in files]


def _skill(file: Path, text: str) -> BotComponent:
    try:
        fields, body = split_front_matter(text)
    except ValueError as error:
        raise PlanError(f"{file}: {error}") from None
    if not fields.get("description"):
        raise PlanError(
            f"{file}: it has no description. Start the file with three lines: "
            '"---", "description: when to use this skill" and "---".'
        )
    if not body.strip():
        raise PlanError(f"{file}: it has no instructions. Write them below the front matter.")
    name = file.parent.name
    plain = re.sub(r"[^a-z0-9_-]", "_", name.lower())
    # Two names that differ only in what an id cannot hold must still get different ids.
    suffix = "" if plain == name else f".{crc32(ascii(name).encode()):08x}"
    return BotComponent(
        id=f"skills.{plain}{suffix}",
        type="skill",
        title=fields.get("name") or name,
        summary=fields["description"],
        body=body.strip("\n"),
        default_action="include",
    )
