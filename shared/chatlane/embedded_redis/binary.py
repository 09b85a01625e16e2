"""Finds a Redis server program, or installs one."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from chatlane.embedded_redis import conda_forge
from chatlane.errors import SetupError

OLDEST_VERSION = "6.2"


def server_binary(data_dir: Path) -> Path:
    """A Redis or Valkey from PATH, else a copy that is installed into `data_dir` once."""
    prefix = data_dir.absolute() / "redis-server"
    own_copy = prefix / "bin" / "redis-server"
    # Our copy goes first: an older Redis that appears on PATH later cannot read its files.
    if prefix.exists():
        return own_copy

    cause = "Neither redis-server nor valkey-server is on PATH"
    for program in filter(None, map(shutil.which, ("redis-server", "valkey-server"))):
        if (flaw := _flaw(program)) is None:
            return Path(program).absolute()
        cause = f"{program} {flaw}"

    print(f"{cause}. Installing conda-forge's Redis into {prefix} (25 MB, once).", file=sys.stderr)
    try:
        conda_forge.install(f"redis-server>={OLDEST_VERSION}", prefix)
    except conda_forge.InstallError as error:
        raise SetupError(
            f"{cause}, and installing Redis from conda-forge failed ({error}). "
            f"Install Redis {OLDEST_VERSION} or newer (apt install redis-server, "
            "brew install redis), or set REDIS_URL to a running one."
        ) from None
    return own_copy


def _flaw(program: str) -> str | None:
    try:
        banner = subprocess.check_output(
            [program, "--version"], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=30
        )
    except (OSError, subprocess.SubprocessError):
        return "does not run"
    if not (found := re.search(r"\bv=(\d+(?:\.\d+)+)", banner.decode(errors="replace"))):
        return "does not report a Redis version"
    if _numbers(found[1]) < _numbers(OLDEST_VERSION):
        return f"is version {found[1]}, but chatlane needs {OLDEST_VERSION} or newer"
    return None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
