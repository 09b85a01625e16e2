"""PDF: the text of each page, and what is typed into its form fields."""

import io
from collections.abc import Iterator

from pypdf import PageObject, PdfReader
from pypdf.errors import FileNotDecryptedError, LimitReachedError

from chatlane.worker.reading.errors import UnreadableError
from chatlane.worker.reading.formats import LOCKED, TOO_LARGE

MAX_PAGES = 500


def read(data: bytes, max_chars: int) -> Iterator[str]:
    try:
        # It tries the empty password, which opens a file that only forbids printing or editing.
        yield from _pages(PdfReader(io.BytesIO(data)))
    except FileNotDecryptedError:
        raise UnreadableError(LOCKED) from None
    except LimitReachedError:
        raise UnreadableError(TOO_LARGE) from None


def _pages(pdf: PdfReader) -> Iterator[str]:
    count = len(pdf.pages)
    held_back = ""  # Until there is text, so that a scan is refused whatever its length.
    has_text = False
    for number, page in enumerate(pdf.pages[:MAX_PAGES], 1):
        text = "\n".join([page.extract_text(), *_filled_fields(page)]).strip()
        has_text = has_text or bool(text)
        held_back += f"[Page {number} of {count}]\n{text or '[No text: blank or a picture.]'}\n\n"
        if has_text:
            yield held_back
            held_back = ""
    if not has_text:
        raise UnreadableError(
            "its pages hold no text, so it is probably a scan. "
            "Send the pages as photos, or a copy made with text recognition (OCR)."
        )
    if count > MAX_PAGES:
        yield f"[Cut here: only the first {MAX_PAGES} pages of the file were read.]"


def _filled_fields(page: PageObject) -> Iterator[str]:
    for reference in page.annotations or ():
        widget = reference.get_object()
        if isinstance(widget, dict) and widget.get("/Subtype") == "/Widget":
            field = widget if "/T" in widget or "/Parent" not in widget else widget["/Parent"]
            if "/T" in field and "/V" in field and isinstance(field["/V"], str) and field["/V"]:
                yield f"[Form field {field['/T']}: {field['/V']}]"
