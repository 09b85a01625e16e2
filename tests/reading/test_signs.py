"""What a reader sees, though it is no part of a file's plain text."""

from email.message import EmailMessage

import pytest

from tests.reading.samples import FILES, pdf, word_of, zipped
from tests.reading.test_documents import read

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def run(inner, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr>{inner}</w:r>"


def field(data):
    start = run(f'<w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar>')
    return start + run('<w:fldChar w:fldCharType="end"/>')


@pytest.mark.parametrize(
    ("runs", "shown"),
    [
        (run('<w:sym w:font="Symbol" w:char="F06D"/>'), "μ"),
        (run("<w:t>m</w:t>", '<w:rFonts w:ascii="Symbol"/>'), "μ"),
        (run('<w:sym w:font="Wingdings" w:char="F0FE"/>'), "☑"),
        (run('<w:sym w:font="Webdings" w:char="F021"/>'), r"\[symbol]"),
        (run("<w:noBreakHyphen/>"), "-"),
        (run("<w:t>6</w:t>", '<w:position w:val="8"/>'), "<sup>6</sup>"),
        (run("<w:t>6</w:t>", '<w:position w:val="1"/>'), "6"),
        (field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'), "☑"),
        (field('<w:checkBox><w:default w:val="0"/></w:checkBox>'), "☐"),
        (
            field(
                '<w:ddList><w:result w:val="1"/>'
                '<w:listEntry w:val="Red"/><w:listEntry w:val="Green"/></w:ddList>'
            ),
            "Green",
        ),
        (run('<w:drawing><p:pic xmlns:p="urn:p"/></w:drawing>'), r"\[Picture, not shown]"),
    ],
)
def test_a_sign_in_a_word_file_is_read(runs, shown):
    body = f"<w:p>{run('<w:t>10</w:t>')}{runs}{run('<w:t>g</w:t>')}</w:p>"
    assert read(word_of(body.encode())).text == f"10{shown}g"


def test_a_symbol_font_in_rtf_is_read_as_it_is_drawn():
    fonts = rb"{\fonttbl{\f0\fswiss Arial;}{\f3\froman\fcharset2{\*\panose 0505}Symbol;}}"
    text = rb"\f0 5 {\f3 m}g {\f3\'b1}2, 6 \f3\u-3987?\f0 g"
    assert read(rb"{\rtf1\ansi%b%b}" % (fonts, text)).text == "5 μg ±2, 6 μg"


def test_a_form_in_an_opendocument_file_is_read():
    content = """<document-content xmlns="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
        xmlns:t="urn:oasis:names:tc:opendocument:xmlns:text:1.0">
      <font-face-decls><font-face name="Symbol1" font-family="Symbol"/></font-face-decls>
      <automatic-styles><style name="T1"><text-properties font-name="Symbol1"/></style>
      </automatic-styles>
      <body><text><t:p><fieldmark type="FORMCHECKBOX"><param name="Checkbox_Checked" value="true"/>
      </fieldmark> 5 <t:span t:style-name="T1">m</t:span>g</t:p></text></body></document-content>"""
    data = zipped(
        "content.xml", content, zipped("mimetype", "application/vnd.oasis.opendocument.text")
    )
    assert read(data).text == "☑ 5 μg"


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_sheet_keeps_its_comments_struck_prices_and_red_losses():
    parts = {
        "xl/styles.xml": f"""<styleSheet xmlns="{MAIN}"><numFmts>
            <numFmt numFmtId="164" formatCode="$#,##0.00"/>
            <numFmt numFmtId="165" formatCode="0;[Red]0"/>
            <numFmt numFmtId="166" formatCode="0;[Red]-0"/></numFmts>
            <fonts><font/><font><strike/></font></fonts>
            <cellXfs><xf/><xf numFmtId="164" fontId="1"/><xf numFmtId="164"/>
            <xf numFmtId="165"/><xf numFmtId="166"/></cellXfs></styleSheet>""",
        "xl/worksheets/sheet1.xml": f"""<worksheet xmlns="{MAIN}"><sheetData><row>
            <c r="A1" s="1"><v>900</v></c><c r="B1" s="2"><v>750</v></c>
            <c r="C1" s="3"><v>-5</v></c><c r="D1" s="4"><v>-6</v></c></row>
            </sheetData></worksheet>""",
        "xl/worksheets/_rels/sheet1.xml.rels": f"""<Relationships>
            <Relationship Type="{LINKS}/comments" Target="../comments1.xml"/></Relationships>""",
        "xl/comments1.xml": """<comments><authors><author>Ada</author></authors>
            <comment ref="B1" authorId="0"><t>Without VAT</t></comment>
            <comment ref="Z9" authorId="0"><t>To do</t></comment></comments>""",
    }
    data = (FILES / "tea.xlsx").read_bytes()
    for name, content in parts.items():
        data = zipped(name, content, data)
    text = read(data).text
    assert r"| ~~$900.00~~ | $750.00 \[Comment by Ada: Without VAT] | -5 | -6 |" in text
    assert "Comment by Ada: To do" in text


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<style>b, .old {text-decoration: line-through}</style><i class=old>9</i>7", "*~~9~~*7"),
        ("<style>.sale .a {text-decoration: line-through}</style><span class=a>9</span>", "9"),
        ('<p style="text-decoration: line-through">9</p>7', "~~9~~\n\n7"),
        ("<input type=checkbox checked>Wrap<input type=radio>Fast", "☑ Wrap ☐ Fast"),
        ("Colour:<select><option>Red<option selected>Green</select>", "Colour: Green"),
    ],
)
def test_a_page_keeps_its_strikes_and_choices(page, text):
    assert read(page.encode(), "html").text == text


STRIKE = "text-decoration: line-through"
PRICES = "<p class=sale><span class=old>900</span><span>750</span>"


@pytest.mark.parametrize(
    ("css", "is_struck"),
    [
        (".sale .old {STRIKE}", True),
        ("p > span:first-child {STRIKE}", True),
        (".sale { color: red; .old {STRIKE} }", True),
        ("@media screen { .sale { & > .old {STRIKE} } }", True),
        ("a:unknown {STRIKE} .old {STRIKE !important} .sale .old {text-decoration: none}", True),
        (".sale .old {text-decoration: none} .old {STRIKE}", False),
        ("@media print { .old {STRIKE} }", False),
        (".old:hover, .old::after {STRIKE}", False),
    ],
)
def test_a_style_sheet_strikes_what_it_does_in_a_browser(css, is_struck):
    page = f"<style>{css.replace('STRIKE', STRIKE)}</style>{PRICES}"
    assert read(page.encode(), "html").text == ("~~900~~750" if is_struck else "900750")


def test_a_linked_style_sheet_is_used_if_it_was_saved_and_else_is_missed():
    page, saved = f"<link rel=stylesheet href=a.css>{PRICES}", EmailMessage()
    saved.add_related(page, subtype="html")
    saved.add_related(f".sale .old {{{STRIKE}}}", subtype="css")
    assert read(saved.as_bytes(), "mhtml").text == "~~900~~750"
    assert "one may be struck out" in read(page.encode(), "html").text
    assert read(page.replace("750", " cups").encode(), "html").text == "900 cups"


def test_rtf_as_word_writes_it_keeps_its_margins_and_comments():
    data = (
        rb"{\rtf1\ansi{\headerl \pard\par}{\headerr \pard Caf\'e9\tab 10{\super 6}\par}"
        rb"{\footerf C:\\party \{1\}}\trowd\cellx900\cellx1800\intbl Tea{\v{\*\atnid A}"
        rb"{\*\atnauthor Ada}\chatn{\*\annotation{\*\atnref 1}\pard\plain Too\par dear}}"
        rb"\cell 5\cell\row\pard End}"
    )
    text = read(data).text.replace("\\[", "[")
    assert "| Tea [Comment by Ada: Too dear] | 5 |" in text
    assert text.endswith("End\n\n[Header: Café 10<sup>6</sup> ]\n\n[Footer: C:\\\\party {1}]")


def test_a_loss_that_an_opendocument_sheet_shows_only_in_red_has_its_sign():
    cells = "".join(
        f'<s:table-cell o:value-type="float" o:value="{value}"><t:p>{shown}</t:p></s:table-cell>'
        for value, shown in ((-5, "$5.00"), (-6, "-6"), (-7, "(7)"), (-0.001, "0.00"), (8, "8"))
    )
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    content = f"""<o:document-content xmlns:o="{urn}:office:1.0" xmlns:t="{urn}:text:1.0"
        xmlns:s="{urn}:table:1.0"><o:body><o:spreadsheet><s:table><s:table-row>{cells}
        </s:table-row></s:table></o:spreadsheet></o:body></o:document-content>"""
    kind = zipped("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    assert "| -$5.00 | -6 | (7) | 0.00 | 8 |" in read(zipped("content.xml", content, kind)).text


@pytest.mark.parametrize("drop", [1, 2, 3])
def test_a_subscript_in_a_pdf_is_lowered(drop):
    line = "(So 101) Tj <2> ( is not C) Tj <6> (H) Tj <12> ( or x) Tj <i> (.) Tj"
    line = line.replace("<", f"/F 8 Tf -{drop} Ts (").replace(">", ") Tj 0 Ts /F 12 Tf")
    text = read(pdf("", drawing=f"BT /F 12 Tf 50 700 Td {line} ET ".encode())).text
    assert text.endswith("So 101<sub>2</sub> is not C<sub>6</sub>H<sub>12</sub> or x<sub>i</sub>.")


def printed(*pieces):
    drawing = "".join(f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET " for x, y, size, text in pieces)
    return read(pdf("", drawing=drawing.encode())).text


@pytest.mark.parametrize("ending", [".00", "", ".5", "%"])
def test_a_debit_in_a_pdf_stays_under_its_heading(ending):
    rows = [
        ("Date", "Text", "Debit", "Credit", "Balance"),
        ("1 Mar", "Rent for flat", "800.00", "", "1,200.00"),
        ("2 Mar", "Salary", "", "2,000.00", "3,200.00"),
        ("3 Mar", "Tax and fees", "100.00", "", "3,100.00"),
    ]
    text = printed(
        *(
            (x, 700 - 18 * n, 10, cell.replace(".00", ending))
            for n, row in enumerate(rows)
            for x, cell in zip((50, 82, 145, 182, 227), row, strict=True)
        )
    )
    heading, rent, salary, _ = text.split("```")[1].strip().splitlines()
    assert rent.index("800") == pytest.approx(heading.index("Debit"), abs=1)
    assert salary.index("2,000") == pytest.approx(heading.index("Credit"), abs=1)


def test_a_table_of_contents_in_a_pdf_is_not_repeated():
    rows = [(50, 700, "1"), (70, 700, "Tea"), (500, 700, "3")]
    rows += [(50, 682, "2"), (70, 682, "Cups"), (494, 682, "12")]
    assert printed(*((x, y, 10, text) for x, y, text in rows)).count("Cups") == 1


def test_a_negative_exponent_in_a_pdf_is_raised():
    text = printed((50, 700, 12, "Pump to 10"), (112.7, 705, 8, "-3"), (124, 700, 12, "bar."))
    assert "10<sup>-3</sup>" in text
