"""The `chatlane` command. A subcommand's module is imported only when it is called."""

import ast
import os
from importlib import import_module
from pathlib import Path

import click

from chatlane.errors import SetupError

COMMANDS = Path(__file__).with_name("commands")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem for path in COMMANDS.glob("[a-z]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"chatlane.cli.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        listed = [click.Command(name, help=_description(name)) for name in self.list_commands(ctx)]
        click.Group(commands=listed).format_commands(ctx, formatter)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except SetupError as error:
            raise click.ClickException(str(error)) from None


def _description(name: str) -> str | None:
    """Read from the source, since importing every command would take half a second."""
    for node in ast.parse((COMMANDS / f"{name}.py").read_bytes()).body:
        if isinstance(node, ast.FunctionDef) and node.name == "command":
            return ast.get_docstring(node)
    return None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="chatlane")
def main() -> None:
    """A gateway between chat platforms and a language model."""
    # NumPy would start a thread for each core, which the ranker never uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
