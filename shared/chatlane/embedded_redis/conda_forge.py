"""Installs a conda-forge package into a folder of its own: whole, or not at all."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

from chatlane.embedded_redis.locks import locked

CHANNEL = "conda-forge"
TIMEOUT_S = 900


class InstallError(Exception):
    """The message is the cause, on one line."""


def install(spec: str, prefix: Path) -> None:
    """Make `prefix` hold the package, unless it exists. Callers may race."""
    if prefix.exists():
        return
    # A child process takes the solver's threads and memory with it when it ends.
    command = [sys.executable, "-P", __file__, CHANNEL, spec, str(prefix.absolute())]
    try:
        subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=TIMEOUT_S,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise InstallError(f"not done after {TIMEOUT_S // 60} minutes") from None
    except subprocess.CalledProcessError as error:
        cause = " ".join(error.stderr.split()) or f"exit status {error.returncode}"
        raise InstallError(cause) from None


async def _download(channel: str, spec: str, prefix: Path) -> None:
    import rattler

    prefix.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(Path(f"{prefix}.lock")):
        if prefix.exists():
            return
        staging = Path(f"{prefix}.partial")
        shutil.rmtree(staging, ignore_errors=True)  # Left by an install that was killed.
        try:
            records = await rattler.solve(
                [channel],
                [spec],
                gateway=rattler.Gateway(cache_dir=staging / "index"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(
                records,
                staging / "prefix",
                alternative_target_prefix=prefix,
                cache_dir=staging / "packages",
                show_progress=False,
            )
            (staging / "prefix").rename(prefix)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


if __name__ == "__main__":
    try:
        asyncio.run(_download(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
    except Exception as error:  # py-rattler's errors share no narrower base.
        sys.exit(str(error))
