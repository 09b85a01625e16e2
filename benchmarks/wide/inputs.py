"""Files and replies of any size. Each document ends with `ENDING`."""

import io
import random
import re
import zipfile
from collections.abc import Callable

from PIL import Image

from benchmarks.finding.speed import SENTENCES
from tests.reading import samples

ENDING = "The stocktake closes on Friday."
WORDS = re.findall(r"[A-Za-z]+", " ".join(SENTENCES))
LINES_ON_A_PAGE = 30


def lines(count: int, seed: int = 0) -> list[str]:
    """About 70 characters each, with nothing that any format must escape."""
    rng = random.Random(seed)
    starts = (rng.randrange(len(WORDS)) for _ in range(count))
    return [" ".join(WORDS[start : start + 14]).capitalize() + "." for start in starts]


def paragraphs(pages: int) -> list[str]:
    return [*lines(pages * LINES_ON_A_PAGE), ENDING]


def rows(count: int) -> list[list[str]]:
    rng = random.Random(0)
    made = [[*rng.sample(WORDS, 2), *map(str, rng.sample(range(9999), 4))] for _ in range(count)]
    return [*made, [ENDING]]


def _edited(sample: str, edits: dict[str, Callable[[str], str]], **added: str) -> bytes:
    """A file that an office program saved, with some of its parts changed."""
    original, buffer = zipfile.ZipFile(samples.FILES / sample), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for item in original.infolist():
            data, edit = original.read(item), edits.get(item.filename)
            archive.writestr(item, edit(data.decode()) if edit else data)
        for name, xml in added.items():
            archive.writestr(name, xml, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _before(end: str, new: str) -> Callable[[str], str]:
    return lambda xml: (new + end).join(xml.rsplit(end, 1))


def _each(template: str, texts: list[str]) -> str:
    return "".join(template.format(text, n=n) for n, text in enumerate(texts, 1))


def pdf(pages: int) -> bytes:
    texts = ["\n".join(lines(LINES_ON_A_PAGE, page)) for page in range(pages)]
    return samples.pdf(*texts[:-1], f"{texts[-1]}\n{ENDING}")


def docx(pages: int) -> bytes:
    raised = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>{n}</w:t></w:r>'
    body = _each("<w:p><w:r><w:t>{}</w:t></w:r>" + raised + "</w:p>", paragraphs(pages))
    return _edited("tea.docx", {"word/document.xml": _before("<w:sectPr", body)})


def odt(pages: int) -> bytes:
    body = _each("<text:p>{}</text:p>", paragraphs(pages))
    return _edited("tea.odt", {"content.xml": _before("</office:text>", body)})


def rtf(pages: int) -> bytes:
    return (r"{\rtf1\ansi " + _each(r"{}{{\super {n}}}\par ", paragraphs(pages)) + "}").encode()


def html(pages: int) -> bytes:
    body = _each('<div><p class="text">{}<sup>{n}</sup></p></div>', paragraphs(pages))
    return f"<!DOCTYPE html><html><body>{body}</body></html>".encode()


def epub(pages: int) -> bytes:
    body = _each("<p>{}<sup>{n}</sup></p>", paragraphs(pages))
    return _edited("tea.epub", {"EPUB/text/ch001.xhtml": _before("</body>", body)})


def text(pages: int) -> bytes:
    return "\n".join(paragraphs(pages)).encode()


def csv(count: int) -> bytes:
    """As Excel saves it in western Europe, so that its encoding has to be found."""
    return "\r\n".join(map(";".join, [["Café", "Größe"], *rows(count)])).encode("cp1252")


def xlsx(count: int) -> bytes:
    def cell(value: str) -> str:
        if value.isdigit():
            return f"<c><v>{value}</v></c>"
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>'

    body = _each("<row>{}</row>", ["".join(map(cell, row)) for row in rows(count)])
    return _edited("tea.xlsx", {"xl/worksheets/sheet1.xml": _before("</sheetData>", body)})


def ods(count: int) -> bytes:
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = _each("<table:table-row>{}</table:table-row>", [_each(cell, r) for r in rows(count)])
    return _edited("tea.ods", {"content.xml": _before("</table:table>", body)})


def pptx(count: int) -> bytes:
    slide = zipfile.ZipFile(samples.FILES / "tea.pptx").read("ppt/slides/slide1.xml").decode()
    texts = [*lines(count - 1), ENDING]
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/slide"
    listed = _each('<p:sldId id="300{n}" r:id="more{n}"/>', texts)
    links = _each(f'<Relationship Id="more{{n}}" Type="{kind}" Target="slides/{{n}}.xml"/>', texts)
    edits = {
        "ppt/presentation.xml": _before("</p:sldIdLst>", listed),
        "ppt/_rels/presentation.xml.rels": _before("</Relationships>", links),
    }
    slides = {f"ppt/slides/{n}.xml": slide.replace("750 euros", t) for n, t in enumerate(texts, 1)}
    return _edited("tea.pptx", edits, **slides)


def picture(megapixels: float, kind: str = "JPEG") -> bytes:
    """Noise, enlarged until it packs about as well as a photograph."""
    width = round((megapixels * 1e6 * 4 / 3) ** 0.5)
    size, grain = (width, width * 3 // 4), (width // 8, width // 10)
    noise = Image.frombytes("RGB", grain, random.Random(0).randbytes(3 * grain[0] * grain[1]))
    return samples.saved(noise.resize(size, Image.Resampling.BICUBIC).save, kind, compress_level=1)


def formulas(count: int) -> str:
    inline = r"Step {n}: since $x_{{{n}}}^2 + \alpha \le \frac{{{n}}}{{\sqrt{{y+1}}}}$, we get"
    shown = r"$$\sum_{{k=1}}^{{{n}}} \frac{{k^2}}{{\beta_k}} = \int_0^\infty e^{{-{n}t}}\,dt$$"
    return _each(f"{inline}\n\n{shown}\n\n", [""] * (count // 2))


def table(count: int) -> str:
    head = [["Item", "Kind", "Q1", "Q2", "Q3", "Q4"], ["---"] * 6]
    return _each("| {} |\n", [" | ".join(row) for row in (*head, *rows(count)[:-1])]) + "\n"
