"""The headline figures as an SVG bar chart: a bar for each median, a line for its spread."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from benchmarks.report import number
from benchmarks.results import Figure

WIDTH, LABELS, LONGEST_BAR, ROW, MARGIN = 720, 190, 460, 26, 16
OURS, THEIRS, INK = "#2563eb", "#9ca3af", "#111827"


def svg(figures: Sequence[Figure]) -> str:
    chart = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif"})

    def draw(tag: str, text: str = "", **attributes: object) -> None:
        named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        SubElement(chart, tag, named).text = text

    draw("rect", width="100%", height="100%", fill="white")
    y = 0
    for figure in figures:
        if not (figure.charted and figure.samples):
            continue
        y += ROW + MARGIN // 2
        draw("text", figure.title, x=MARGIN, y=y, font_size=15, font_weight="bold", fill=INK)
        scale = LONGEST_BAR / max(map(max, figure.samples.values()))
        for name, samples in figure.samples.items():
            y += ROW
            middle = figure.median(name)
            least, most = (LABELS + round(scale * end(samples)) for end in (min, max))
            colour = OURS if name.startswith("chatlane") else THEIRS
            draw("text", name, x=LABELS - 8, y=y, font_size=13, text_anchor="end", fill=INK)
            draw("rect", x=LABELS, y=y - 14, width=round(scale * middle), height=18, fill=colour)
            draw("line", x1=least, x2=most, y1=y - 5, y2=y - 5, stroke=INK)
            draw("text", number(middle), x=most + 6, y=y, font_size=13, fill=INK)
    chart.set("viewBox", f"0 0 {WIDTH} {y + MARGIN}")
    return tostring(chart, encoding="unicode") + "\n"
