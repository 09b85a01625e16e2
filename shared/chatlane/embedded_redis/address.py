"""A path to the server's socket that fits in a socket address, however deep the folder is."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

from chatlane.errors import SetupError

LONGEST_SOCKET_PATH = 103  # On macOS; Linux takes 107 bytes.
SHORT_ROOT = Path("/tmp")  # Not TMPDIR, which can be too long itself.


def reachable(socket: Path) -> Path:
    """`socket` itself, or a link to it, which this call makes if it is missing."""
    if len(bytes(socket)) <= LONGEST_SOCKET_PATH:
        return socket
    links = SHORT_ROOT / f"chatlane-{os.getuid()}"
    links.mkdir(mode=0o700, exist_ok=True)
    status = links.lstat()
    if status.st_uid != os.getuid() or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise SetupError(
            f"{socket} is too long for a socket, and {links}, which would hold a link to it, "
            "is not private. Remove that folder, or set CHATLANE_DATA_DIR to a shorter path."
        )
    link = links / f"{hashlib.sha256(bytes(socket)).hexdigest()[:24]}.sock"
    with suppress(FileExistsError):
        link.symlink_to(socket)
    return link
