"""Finds a Redis server program, or installs one."""

import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from chatlane.db.requirements import OLDEST_VERSION, release
from chatlane.embedded_redis import conda_forge
from chatlane.errors import SetupError


class Maker(NamedTuple):
    """The program that wrote the data. Another make, or an older release, may not read it."""

    name: str
    version: str
    has_own_format: bool
    """True from Valkey 9, whose files no Redis reads."""


def server_binary(data_dir: Path) -> Path:
    """A Redis or Valkey from PATH that can read the data, else a copy that is installed once."""
    prefix = data_dir.absolute() / "redis-server"
    own_copy = prefix / "bin" / "redis-server"
    maker = _maker_of(data_dir / "redis")
    needs_valkey = maker and maker.has_own_format
    if prefix.exists() and not needs_valkey:
        return own_copy

    cause = "Neither redis-server nor valkey-server is on PATH"
    for program in filter(None, map(shutil.which, ("redis-server", "valkey-server"))):
        if (flaw := _flaw(program, maker)) is None:
            return Path(program).absolute()
        cause = f"{program} {flaw}"
    if maker and needs_valkey:
        raise SetupError(
            f"{cause}. Only Valkey reads the data in {data_dir}. "
            f"Put valkey-server {maker.version} or newer on PATH."
        )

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


def _maker_of(folder: Path) -> Maker | None:
    """Read from the start of the snapshot that the append-only file builds on."""
    for snapshot in folder.glob("appendonlydir/*.base.rdb"):
        # A rewrite of the append-only file may delete the snapshot at any moment.
        with suppress(FileNotFoundError), snapshot.open("rb") as file:
            start = file.read(64).decode("latin-1")
            if found := re.search(r"(redis|valkey)-ver.(\d+\.\d+)", start, re.DOTALL):
                return Maker(found[1].title(), found[2], start.startswith("VALKEY"))
    return None


def _flaw(program: str, maker: Maker | None) -> str | None:
    try:
        banner = subprocess.check_output(
            [program, "--version"], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=30
        )
    except (OSError, subprocess.SubprocessError):
        return "does not run"
    if not (found := re.search(r"\bv=(\d+(?:\.\d+)+)", banner.decode(errors="replace"))):
        return "does not report a Redis version"
    if release(found[1]) < release(OLDEST_VERSION):
        return f"is version {found[1]}, but chatlane needs {OLDEST_VERSION} or newer"
    # Some systems install Valkey under the name redis-server.
    name = "Redis" if banner.startswith(b"Redis") else "Valkey"
    if maker and (name != maker.name or release(found[1]) < release(maker.version)):
        return f"is {name} {found[1]}, but the data is from {maker.name} {maker.version}"
    return None
