"""A run's results as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import median

from benchmarks.results import Figure, Growth, Results, Target


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def markdown(results: Results) -> str:
    failures = [f"- **{f.contender} failed** in `{f.case}`: {f.reason}" for f in results.failures]
    sections = [
        _targets(results.targets),
        "\n".join(failures),
        _figures(results.figures),
        _growth(results.growth),
        "\n".join(f"- {name}: {value}" for name, value in results.setup.items()),
    ]
    return "\n\n".join(filter(None, sections))


def _targets(targets: Sequence[Target]) -> str:
    def judged(target: Target, limit: float | None) -> str:
        if limit is None:
            return ""
        verdict = target.verdict(limit)
        return (
            f"{target.bound} {number(limit)}: {verdict if verdict == 'met' else f'**{verdict}**'}"
        )

    rows = [
        [
            target.title,
            target.contender,
            f"{'?' if target.value is None else number(target.value)}{target.unit}",
            judged(target, target.must),
            judged(target, target.aim),
        ]
        for target in targets
    ]
    return _table(["Workload", "Run as", "Measured", "Must reach", "Aim"], rows)


def _figures(figures: Sequence[Figure]) -> str:
    contenders = list(dict.fromkeys(name for figure in figures for name in figure.samples))
    rows = [
        [figure.title, *(_spread(figure.samples.get(name, [])) for name in contenders)]
        for figure in figures
    ]
    return _table(["Median (least to most)", *contenders], rows)


def _growth(features: dict[str, Growth]) -> str:
    def row(title: str, growth: Growth) -> list[str]:
        usual, large = growth.medians
        waits = ([c.held_ms for c in costs if c.held_ms] for costs in (growth.usual, growth.large))
        held = ", ".join(f"{max(found):,.0f}" for found in waits if found)
        return [title, growth.unit, number(usual), number(large), f"{large / usual:.1f}×", held]

    rows = [row(title, growth) for title, growth in features.items() if growth.large]
    return _table(["Feature", "Unit", "Usual", "Tenfold", "Ratio", "Others held up, ms"], rows)


def _spread(samples: Sequence[float]) -> str:
    if len(set(samples)) < 2:
        return number(samples[0]) if samples else ""
    return f"{number(median(samples))} ({number(min(samples))} to {number(max(samples))})"


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines: Iterable[list[str]] = [head, ["---"] * len(head), *rows] if rows else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
