"""Lists the documents in a folder."""

import mimetypes
import os
from collections.abc import Collection
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from chatlane.errors import SetupError

MOST_FILES = 100_000

Stamp = tuple[int, ...]
"""Changes whenever the file does."""
Listing = dict[str, Stamp | str]
"""By each file's path within the folder: its stamp, or why it cannot be read."""

_LITTER = ("thumbs.db", "desktop.ini", "__macosx")
_NOT_TEXT = ("image/", "audio/", "video/", "font/")


def list_files(folder: Path, excluded: Collection[Path] = ()) -> Listing:
    """Hidden files, editors' copies and an article's pictures are passed over in silence."""
    root = folder.resolve()
    listing: Listing = {}
    visited = {root, *excluded}
    pending = [(root, "")]
    while pending:
        directory, prefix = pending.pop()
        try:
            with os.scandir(directory) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError as error:
            listing[prefix or "."] = f"{error.strerror}."
            continue
        for entry in filter(_may_be_document, entries):
            name = prefix + entry.name
            try:
                status = entry.stat()
            except OSError as error:
                listing[name] = f"{error.strerror}."
                continue
            # Whoever can add a link to the folder must not be able to publish any other file.
            if entry.is_symlink() and not _is_inside(Path(entry).resolve(), root, excluded):
                listing[name] = "it is a link that leads out of the folder. Copy it in instead."
            elif S_ISREG(status.st_mode):
                listing[name] = status.st_ino, status.st_size, status.st_ctime_ns
            elif S_ISDIR(status.st_mode) and (real := Path(entry).resolve()) not in visited:
                visited.add(real)
                pending.append((real, f"{name}/"))
        if len(listing) > MOST_FILES:
            raise SetupError(f"{folder} holds over {MOST_FILES:,} files. Name a smaller folder.")
    return listing


def _may_be_document(entry: os.DirEntry[str]) -> bool:
    name = entry.name.lower()
    if name.startswith((".", "~$")) or name.endswith("~") or name in _LITTER:
        return False
    return not mimetypes.types_map.get(name[name.rfind(".") :], "").startswith(_NOT_TEXT)


def _is_inside(path: Path, root: Path, excluded: Collection[Path]) -> bool:
    return path.is_relative_to(root) and not any(map(path.is_relative_to, excluded))
