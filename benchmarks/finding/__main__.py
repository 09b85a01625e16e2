"""Measure what chatlane finds for a message, through its real services, and what that costs.

All but `speed` need --data: a folder with conversations.json, tools.json and topics.json, as
docs/ranking.md describes. `tools-later` scores the fourth message of a chat.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import click
import uvloop

from benchmarks.finding import quality, speed

SETS = {
    "knowledge": ("conversations.json", quality.knowledge),
    "tools": ("tools.json", quality.tools),
    "tools-later": ("tools.json", partial(quality.tools, earlier=3)),
    "topics": ("topics.json", quality.topics),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True, type=click.Choice([*SETS, "speed"]))
@click.option("--data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(names, data) -> None:
    if not data and SETS.keys() & names:
        raise click.UsageError("Give --data, the folder that holds the sets.")
    for name in names:
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            if name == "speed":
                uvloop.run(speed.report(Path(folder)))
            else:
                file, play = SETS[name]
                loaded = json.loads((data / file).read_text(encoding="utf-8"))
                click.echo(f"{name}: {uvloop.run(play(loaded, Path(folder)))}")


if __name__ == "__main__":
    main()
