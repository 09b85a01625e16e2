import re
from pathlib import Path

from tests.reading import test_documents, test_pictures, test_voice


def test_the_docs_list_the_formats_that_the_tests_read():
    page = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")
    rows = "".join(line for line in page.splitlines() if line.startswith("|"))
    tested = {*test_documents.EXPECTED, *test_pictures.EXTENSIONS, *test_voice.RECORDINGS}
    assert set(re.findall(r"`\.(\w+)`", rows)) == tested
