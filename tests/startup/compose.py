"""Reads docker-compose.yml with the real docker-compose, and runs its services as processes."""

import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

from chatlane.embedded_redis import conda_forge
from tests.redis_server import TOOL_CACHE, free_port, redis_binary
from tests.startup.support import CHECKOUT, environment

IMAGE_WORKDIR = "/app"


def resolve(project, **settings):
    """The services that compose would start after `.env.example` is copied and filled in."""
    prefix = TOOL_CACHE / "docker-compose"
    conda_forge.install("docker-compose", prefix)
    shutil.copy(CHECKOUT / "docker-compose.yml", project)
    filled_in = "".join(f"{name}='{value}'\n" for name, value in settings.items())
    (project / ".env").write_text((CHECKOUT / ".env.example").read_text() + filled_in)
    result = subprocess.run(
        [prefix / "bin/docker-compose", "config", "--format", "json"],
        cwd=project,
        env=environment(),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


class Stack:
    """`docker compose up`, with a folder for each container and loopback for the network."""

    def __init__(self, services, folder):
        self._services, self._folder = services, folder
        self._redis_port = free_port()
        self.containers = []

    def create(self, name):
        root = self._folder / f"{name}-{len(self.containers)}"
        self.containers.append(Container(self._services[name], root, self._redis_port))
        return self.containers[-1]

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exc_info):
        for container in reversed(self.containers):
            await container.kill()
            print(container.logs)  # pytest shows this if the test failed.


class Container:
    """It sees only its own variables and mounts."""

    def __init__(self, service, root, redis_port):
        self._service, self._redis_port = service, str(redis_port)
        self._log, self._workdir = root / "log", root / "app"
        self._process = None
        for folder in (self._workdir, root / "tmp"):
            folder.mkdir(parents=True)
        self._log.touch()
        for mount in service["volumes"]:
            if mount["type"] == "bind":
                target = self._workdir / Path(mount["target"]).relative_to(IMAGE_WORKDIR)
                target.parent.mkdir(exist_ok=True)
                target.symlink_to(mount["source"])
        # HOME is not made, since the container's root is read-only.
        self.home = root / "home"
        self._env = {
            "PATH": f"{Path(sys.executable).parent}:{redis_binary().parent}:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
        }
        for name, value in service.get("environment", {}).items():
            if value is not None:
                value = value.replace("//redis:6379", f"//127.0.0.1:{redis_port}")
                self._env[name] = value.replace("0.0.0.0", "127.0.0.1")

    @property
    def logs(self):
        return self._log.read_text()

    async def start(self):
        with self._log.open("a") as log:
            self._process = await self._spawn(self._service["command"], log)
        return self

    async def exec(self, *command):
        """The exit status and output of a command run inside."""
        process = await self._spawn(command, subprocess.PIPE)
        output, _ = await process.communicate()
        return process.returncode, output.decode()

    async def is_healthy(self):
        kind, *command = self._service["healthcheck"]["test"]
        assert kind == "CMD"
        status, _ = await self.exec(*command)
        return status == 0

    async def become_healthy(self):
        while not await self.is_healthy():
            assert self._process.returncode is None, self.logs
            await asyncio.sleep(0.5)

    async def stop(self):
        self._process.terminate()
        return await self._process.wait()

    async def kill(self):
        if self._process and self._process.returncode is None:
            self._process.kill()
            await self._process.wait()

    async def _spawn(self, command, output):
        program, *args = command
        if program == "redis-server":
            program = redis_binary()
            args += ["--bind", "127.0.0.1", "--port", self._redis_port]
        elif program == "redis-cli":
            program = redis_binary().with_name(redis_binary().name.replace("server", "cli"))
            args = ["-h", "127.0.0.1", "-p", self._redis_port, *args]
        return await asyncio.create_subprocess_exec(
            program,
            *args,
            cwd=self._workdir,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
