"""Measure chatlane beside its peers, and print the results as Markdown.

NAMES are cases, "wide" for those that time each feature at two sizes, or "all". With none, the
main table is run. The exit status is 1 if chatlane or a baseline got a reply wrong; a missed
target is only reported. Redis writes under TMPDIR, which should be on a real disk.
"""

import resource
import tempfile
import time
from pathlib import Path

import click
import msgspec
import uvloop

from benchmarks import chart, machine, report
from benchmarks.bench import Bench
from benchmarks.cases import all_cases
from benchmarks.contenders import Services
from benchmarks.results import Results

CASES = all_cases()
MAIN = [name for name, case in CASES.items() if hasattr(case, "PLACE")]
GROUPS = {"wide": [n for n, case in CASES.items() if hasattr(case, "IS_WIDE")], "all": [*CASES]}
LISTING = "\b\n" + "\n".join(f"{n}: {case.__doc__.splitlines()[0]}" for n, case in CASES.items())
OUTPUT = click.File("w", encoding="utf-8")
OPEN_FILES = 10_240
"""The fake model holds a connection for each stream."""


async def run_cases(names: list[str], repeats: int, folder: Path) -> Results:
    bench, started = Bench(folder, repeats), time.monotonic()
    bench.results.setup = machine.describe(folder)
    try:
        for bench.case in names:
            click.echo(f"{time.monotonic() - started:4.0f} s  {bench.case}", err=True)
            with bench.noting_failure(Services):
                await CASES[bench.case].run(bench)
    finally:
        await bench.close()
    bench.results.setup["Run"] = f"{repeats} repeats, {time.monotonic() - started:.0f} s in all"
    return bench.results


@click.command(help=__doc__, epilog=LISTING)
@click.argument("names", nargs=-1, type=click.Choice([*CASES, *GROUPS]), metavar="[NAMES]...")
@click.option("--repeat", type=click.IntRange(min=1), default=3, show_default=True)
@click.option("--json", "json_file", type=OUTPUT, help="Write every sample to this file.")
@click.option("--chart", "chart_file", type=OUTPUT, help="Draw the headline figures as SVG.")
def main(names, repeat, json_file, chart_file) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard < 0 else min(hard, OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    chosen = [*dict.fromkeys(case for name in names or MAIN for case in GROUPS.get(name, [name]))]
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        results = uvloop.run(run_cases(chosen, repeat, Path(folder)))
    click.echo(report.markdown(results))
    if json_file:
        click.echo(msgspec.json.format(msgspec.json.encode(results).decode()), json_file)
    if chart_file:
        chart_file.write(chart.svg(results.figures))
    if any(failure.is_fatal for failure in results.failures):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
